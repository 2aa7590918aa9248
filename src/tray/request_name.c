#include "tray/request_name.h"

#include "util/text.h"

bool name_is_ignored(const char *name)
{
    return name[0] == '.' || strstr(name, REJECTED) || g_str_has_suffix(name, REASON);
}

bool name_is_temporary(const char *name)
{
    static const char *const endings[] = {".tmp", ".part", ".filepart", "~"};
    size_t length = strlen(name);
    for (size_t i = 0; i < G_N_ELEMENTS(endings); i++) {
        size_t ending = strlen(endings[i]);
        if (length >= ending && g_ascii_strcasecmp(name + length - ending, endings[i]) == 0)
            return true;
    }
    return false;
}
