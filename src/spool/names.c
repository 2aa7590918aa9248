#include "spool/names.h"

#include "util/fs.h"

#include <inttypes.h>

enum {
    LONGEST_EXTENSION = 32,
    HASH_DIGITS = 12,
    WORK_FILE_DIGITS = 5,
};

static Name join(const char *whole, size_t stem_length, const char *ending, size_t spare)
{
    Name name;
    size_t room = NAME_MAX - spare - strlen(ending);
    if (stem_length <= room) {
        memcpy(name.text, whole, stem_length);
        g_strlcpy(name.text + stem_length, ending, sizeof name.text - stem_length);
        return name;
    }
    size_t kept = room - HASH_DIGITS - 1;
    while (kept > 0 && (whole[kept] & 0xC0) == 0x80)
        kept--;
    g_autofree char *hash = g_compute_checksum_for_string(G_CHECKSUM_SHA256, whole, -1);
    g_snprintf(name.text, sizeof name.text, "%.*s-%.*s%s", (int)kept, whole, HASH_DIGITS, hash,
               ending);
    return name;
}

Name name_numbered(const char *request, Naming naming, uint64_t number)
{
    const char *extension = strrchr(request, '.');
    if (!extension || strlen(extension) > LONGEST_EXTENSION)
        extension = strchr(request, '\0');

    Name ending = {""};
    if (number > 1)
        g_snprintf(ending.text, sizeof ending.text, "(%" PRIu64 ")", number);
    if (naming != NAMING_OUTPUT)
        g_strlcat(ending.text, REJECTED, sizeof ending.text);
    g_strlcat(ending.text, extension, sizeof ending.text);
    return join(request, (size_t)(extension - request), ending.text,
                naming == NAMING_REJECTED_BARE ? strlen(REASON) : 0);
}

static bool in_use(Name name, const int *folders, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (fs_exists(folders[i], name.text))
            return true;
    return false;
}

uint64_t name_free_number(const char *request, Naming naming, uint64_t used, const int *folders,
                          size_t count)
{
    /* Doubling, then halving: a daily export has thousands of namesakes. */
    uint64_t unused = used + 1;
    for (uint64_t step = 1;
         step < UINT32_MAX && in_use(name_numbered(request, naming, unused), folders, count);
         step *= 2) {
        used = unused;
        unused += step;
    }
    while (unused - used > 1) {
        uint64_t middle = used + (unused - used) / 2;
        if (in_use(name_numbered(request, naming, middle), folders, count))
            used = middle;
        else
            unused = middle;
    }
    return unused;
}

Name name_of_work_file(const char *output, uint64_t ordinal)
{
    Name ending;
    g_snprintf(ending.text, sizeof ending.text, "-m%0*" PRIu64, WORK_FILE_DIGITS, ordinal);
    return join(output, strlen(output), ending.text, 0);
}

bool name_is_work_file(const char *name)
{
    const char *mark = g_strrstr(name, "-m");
    size_t digits = mark ? strspn(mark + 2, "0123456789") : 0;
    return digits >= WORK_FILE_DIGITS && mark[2 + digits] == '\0';
}
