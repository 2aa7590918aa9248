/* What the fuzz targets share. A target states its properties with GLib's g_assert family. */
#pragma once

#include "format/format.h"
#include "util/text.h"

/* Each target defines this. `variant` is the first byte of libFuzzer's input, for choosing among
 * settings. It is 0 in the seeds, so 0 should choose the usual ones. */
void fuzz(Span input, unsigned variant);

/* Takes one choice out of `*variant`. */
unsigned fuzz_choose(unsigned *variant, unsigned count);
#define FUZZ_PICK(variant, choices) (choices)[fuzz_choose(variant, G_N_ELEMENTS(choices))]

/* The absolute path of a folder that lasts for the whole run. */
const char *fuzz_folder(void);

/* Replaces a file in that folder, and returns its path. Anyone may write to the file. */
char *fuzz_write(const char *name, Span content);

/* NULL at the end. Reading may not fail. */
Message *fuzz_next(Reader *reader);

#define assert_same_bytes(a, b) g_assert_cmpmem((a).data, (a).length, (b).data, (b).length)
#define assert_utf8(text) g_assert_true(g_utf8_validate(text, -1, NULL))
