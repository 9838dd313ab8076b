/* The general reader, and repair: what it writes is valid, and valid text needs none. */
#include <stdlib.h>

#include "fuzz.h"
#include "parse/repair.h"
#include "json/writer.h"

static void check_escaping(pfw_text text, pfw_buf *scratch)
{
    bool escaped;
    scratch->size = 0;
    pfw_json_string(scratch, text);
    const char *end = scratch->data + scratch->size;
    CHECK(pfw_json_check_string(scratch->data + 1, end, &escaped) == end - 1);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    pfw_text text = {(const char *)data, size};
    pfw_buf members = {0}, out = {0};
    pfw_object object;
    if (pfw_json_read(text, &members, &object) == PFW_JSON_OK) {
        pfw_text whole = {text.data, object.size};
        for (uint32_t i = 0; i < PFW_MIN(object.count, 20); i++)
            (void)pfw_json_find(&object, NULL, pfw_member_key(&object, &object.members[i]));
        /* A prefix of valid text is never called invalid: more may follow. */
        for (size_t cut = whole.size > 12 ? whole.size - 12 : 0; cut < whole.size; cut++)
            CHECK(pfw_json_read((pfw_text){text.data, cut}, &members, &object) == PFW_JSON_CUT);
    }
    if (pfw_repair(text, &out)) {
        CHECK(pfw_json_read(pfw_buf_view(&out), &members, &object) == PFW_JSON_OK);
        CHECK(object.size == out.size);
    }
    check_escaping(text, &out);
    pfw_buf_free(&members);
    pfw_buf_free(&out);
    return 0;
}
