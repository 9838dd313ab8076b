/* The kernels agree with each other and with the general reader, and chunks survive the codec. */
#include "fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    check_same((pfw_text){(const char *)data, size},
               (parse_plan){.lines = size & 1, .visit = check_codec},
               (parse_plan){.kernel = pfw_portable_kernel(), .lines = size & 1});
    return 0;
}
