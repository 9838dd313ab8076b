/* fuzz.h - what every libFuzzer target declares. */
#ifndef PFW_TESTS_FUZZ_H
#define PFW_TESTS_FUZZ_H

#include "checks.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

#endif
