/* Where blocks end changes neither the records nor the damage. The first byte is the block size. */
#include "fuzz.h"
#include "input/sniff.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (size == 0)
        return 0;
    pfw_text text = {(const char *)data + 1, size - 1};
    pfw_layout layout;
    pfw_status st = pfw_sniff("input", text, &layout, NULL);
    CHECK(st == PFW_OK || st == PFW_EFORMAT);
    bool lines = data[0] & 1;
    size_t block = 1 + (data[0] >> 1) + size / 16;
    check_same(text, (parse_plan){.lines = lines},
               (parse_plan){.lines = lines, .first_block = block, .block = block});
    return 0;
}
