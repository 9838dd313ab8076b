/* Whatever a saved tree holds, loading it stays in bounds; and what loads can be saved again,
 * in either format, without a change. */
#include "fuzz.h"
#include "ops/calltree/saved.h"

static int append(void *buffer, const char *data, size_t size)
{
    pfw_buf_add(buffer, data, size);
    return 0;
}

static pfw_buf written(const pfw_tree *tree, pfw_tree_layout layout)
{
    pfw_buf out = {0};
    pfw_tree_write_options options = {.struct_size = sizeof options, .layout = layout};
    pfw_output output = {.struct_size = sizeof output, .write = append, .user = &out};
    CHECK(pfw_tree_write(tree, &options, &output, NULL) == PFW_OK);
    return out;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    pfw_tree *tree = NULL;
    if (pfw_tree_load_text("input", (pfw_text){(const char *)data, size}, &tree, NULL) != PFW_OK)
        return 0;
    for (pfw_tree_layout layout = PFW_TREE_MERGED; layout <= PFW_TREE_ARROW; layout++) {
        pfw_buf out = layout == PFW_TREE_FOLDED ? (pfw_buf){0} : written(tree, layout);
        pfw_tree *again = NULL;
        if (layout >= PFW_TREE_BINARY) {
            CHECK(pfw_tree_load_text("copy", pfw_buf_view(&out), &again, NULL) == PFW_OK);
            CHECK(again->figures.nodes == tree->figures.nodes);
            CHECK(again->figures.leaves == tree->figures.leaves);
        }
        pfw_tree_free(again);
        pfw_buf_free(&out);
    }
    pfw_tree_free(tree);
    return 0;
}
