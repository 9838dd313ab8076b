/* neon.c - holds the NEON kernel against the portable one and the general reader, on random records
 * and on the files that it is given. scripts/check-neon.sh builds and runs it. */
#include <stdio.h>

#include "checks.h"

static size_t neon_chunks;

static void count_neon_chunk(pfw_chunk *chunk)
{
    CHECK(chunk->load == pfw_neon_kernel()->convert &&
          chunk->load != pfw_portable_kernel()->convert);
    neon_chunks++;
}

/* The first plan names no kernel, so that the parser's own choice is checked too. */
static void compare_kernels(pfw_buf *text, bool lines)
{
    check_same(pfw_buf_view(text), (parse_plan){.lines = lines, .visit = count_neon_chunk},
               (parse_plan){.kernel = pfw_portable_kernel(), .lines = lines});
}

static void read_file(const char *path, pfw_buf *text)
{
    FILE *file = fopen(path, "rb");
    CHECK(file);
    text->size = 0;
    for (int c; (c = getc(file)) != EOF;)
        pfw_buf_char(text, (char)c);
    CHECK(fclose(file) == 0);
}

int main(int argc, char **argv)
{
    CHECK(pfw_neon_kernel());
    pfw_buf text = {0};
    for (uint64_t seed = 0; seed < 100; seed++) {
        uint64_t state = seed;
        text.size = 0;
        add_random_records(&state, 100, &text);
        compare_kernels(&text, seed % 4);
    }
    for (int i = 1; i < argc; i++) {
        read_file(argv[i], &text);
        compare_kernels(&text, true);
        compare_kernels(&text, false);
    }
    pfw_buf_free(&text);
    check_changed_lines(pfw_neon_kernel());
    check_lines_at_the_limits(pfw_neon_kernel());
    check_full_table_of_layouts(pfw_neon_kernel());
    CHECK(neon_chunks > 0);
    printf("The NEON kernel passed, and agreed with the portable one on %zu chunks.\n",
           neon_chunks);
    return 0;
}
