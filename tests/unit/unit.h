/* What the unit tests share. Each test runs in a process of its own. */
#pragma once

#include <check.h>
#include <glib.h>

/* Check's old macro would hide the function in util/error.h. */
#undef fail

/* Declares a test and registers it, in a suite named after its file. */
#define TEST(name)                                                                                 \
    static void name##_body(void);                                                                 \
    START_TEST(name)                                                                               \
    {                                                                                              \
        name##_body();                                                                             \
    }                                                                                              \
    __attribute__((constructor)) static void name##_register(void)                                 \
    {                                                                                              \
        unit_register(__FILE__, name);                                                             \
    }                                                                                              \
    static void name##_body(void)

void unit_register(const char *file, const TTest *test);

/* An empty folder for this test, removed when all have run. Good until the test ends. */
const char *unit_folder(void);

/* Writes a file in unit_folder(), making its parents. A length of -1 means a string. */
void unit_write(const char *name, const char *content, gssize length);

/* `piece` that many times, between `start` and `end`. An @ in it stands for its number. */
char *unit_repeated(const char *start, const char *piece, unsigned count, const char *end);
