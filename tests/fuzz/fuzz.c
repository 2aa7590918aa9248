#include "fuzz.h"

#include "transport/transport.h"
#include "util/fs.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/stat.h>

int LLVMFuzzerInitialize(int *argc, char ***argv);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerInitialize(G_GNUC_UNUSED int *argc, G_GNUC_UNUSED char ***argv)
{
    g_log_set_always_fatal(G_LOG_LEVEL_CRITICAL | G_LOG_LEVEL_WARNING);
    (void)signal(SIGIO, SIG_IGN);
    transports_init();
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (size > 0)
        fuzz((Span){(const char *)data + 1, size - 1}, data[0]);
    return 0;
}

Message *fuzz_next(Reader *reader)
{
    Message *message = NULL;
    g_assert_true(reader->format->next(reader, &message, NULL));
    return message;
}

unsigned fuzz_choose(unsigned *variant, unsigned count)
{
    unsigned choice = *variant % count;
    *variant /= count;
    return choice;
}

const char *fuzz_folder(void)
{
    const char *folder = g_getenv("FUZZ_FOLDER");
    if (!folder)
        g_error("start the fuzzer with tests/fuzz/run");
    return folder;
}

char *fuzz_write(const char *name, Span content)
{
    char *path = g_build_filename(fuzz_folder(), name, NULL);
    AUTO_CLOSE int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    g_assert_true(fchmod(fd, 0666) == 0 && fs_write_at(fd, content, 0));
    return path;
}
