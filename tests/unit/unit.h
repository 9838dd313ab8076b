/* unit.h - cmocka, with the headers that it needs before it. */
#ifndef PFW_TESTS_UNIT_H
#define PFW_TESTS_UNIT_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "checks.h"

/* cmocka 2 deprecates assert_in_range, and cmocka 1 lacks its successors. */
static inline void assert_between(size_t value, size_t least, size_t most)
{
    if (value < least || value > most)
        fail_msg("%zu is not from %zu to %zu", value, least, most);
}

#define TEST(name) static void name(void **unused __attribute__((unused)))

#endif
