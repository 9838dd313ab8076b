/* unit.h - cmocka, with the headers that it needs before it. */
#ifndef PFW_TESTS_UNIT_H
#define PFW_TESTS_UNIT_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "checks.h"

#define TEST(name) static void name(void **unused __attribute__((unused)))

#endif
