#include "unit.h"

#include "util/fs.h"

#include <fcntl.h>
#include <ftw.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    SECONDS_PER_TEST = 120,
    OPEN_FOLDERS = 16,
};

static SRunner *runner;
static char *scratch;

void unit_register(const char *file, const TTest *test)
{
    static const char *last_file;
    static TCase *tests;
    if (!runner)
        runner = srunner_create(NULL);
    if (g_strcmp0(file, last_file) != 0) {
        g_autofree char *name = g_path_get_basename(file);
        Suite *suite = suite_create(g_intern_string(name));
        tests = tcase_create("all");
        tcase_set_timeout(tests, SECONDS_PER_TEST);
        suite_add_tcase(suite, tests);
        srunner_add_suite(runner, suite);
        last_file = file;
    }
    tcase_add_test(tests, test);
}

const char *unit_folder(void)
{
    static char *folder;
    if (!folder)
        folder = g_mkdtemp(g_build_filename(scratch, "XXXXXX", NULL));
    ck_assert_ptr_nonnull(folder);
    return folder;
}

void unit_write(const char *name, const char *content, gssize length)
{
    g_autofree char *path = g_build_filename(unit_folder(), name, NULL);
    g_autofree char *parent = g_path_get_dirname(path);
    ck_assert_int_eq(g_mkdir_with_parents(parent, 0700), 0);
    AUTO_CLOSE int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    ck_assert(fs_write_at(fd, length < 0 ? span_of(content) : (Span){content, (size_t)length}, 0));
}

char *unit_repeated(const char *start, const char *piece, unsigned count, const char *end)
{
    GString *text = g_string_new(start);
    size_t before = strcspn(piece, "@");
    for (unsigned i = 0; i < count; i++) {
        string_append_span(text, (Span){piece, before});
        if (piece[before])
            g_string_append_printf(text, "%u%s", i, piece + before + 1);
    }
    return g_string_free(g_string_append(text, end), false);
}

static int remove_entry(const char *path, G_GNUC_UNUSED const struct stat *status,
                        G_GNUC_UNUSED int kind, G_GNUC_UNUSED struct FTW *place)
{
    return remove(path);
}

int main(void)
{
    (void)signal(SIGIO, SIG_IGN);
    (void)signal(SIGPIPE, SIG_IGN);
    scratch = g_dir_make_tmp("smm-unit-XXXXXX", NULL);
    g_assert(scratch);

    srunner_run_all(runner, CK_ENV);
    int failed = srunner_ntests_failed(runner);
    srunner_free(runner);
    nftw(scratch, remove_entry, OPEN_FOLDERS, FTW_DEPTH | FTW_PHYS);
    return failed ? EXIT_FAILURE : EXIT_SUCCESS;
}
