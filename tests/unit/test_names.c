#include "unit.h"

#include "spool/names.h"
#include "util/fs.h"

#include <fcntl.h>

TEST(numbers_and_the_rejected_mark_go_before_the_last_extension)
{
    Name first = name_numbered("a.b.hl7", NAMING_OUTPUT, 1);
    ck_assert_str_eq(first.text, "a.b.hl7");
    Name second = name_numbered("a.b.hl7", NAMING_REJECTED, 2);
    ck_assert_str_eq(second.text, "a.b(2).rejected.hl7");
    Name bare = name_numbered("a", NAMING_REJECTED, 1);
    ck_assert_str_eq(bare.text, "a.rejected");
}

TEST(long_names_are_shortened_between_characters_and_stay_distinct)
{
    g_autoptr(GString) stem = g_string_new(NULL);
    while (stem->len < NAME_MAX - 5)
        g_string_append(stem, "\xC3\xA9");
    g_autofree char *one = g_strconcat(stem->str, "1.hl7", NULL);
    g_autofree char *other = g_strconcat(stem->str, "2.hl7", NULL);
    Name first = name_numbered(one, NAMING_REJECTED, 2);
    Name second = name_numbered(other, NAMING_REJECTED, 2);
    ck_assert(g_utf8_validate(first.text, -1, NULL));
    ck_assert(g_str_has_suffix(first.text, "(2).rejected.hl7"));
    ck_assert_str_ne(first.text, second.text);
    Name work = name_of_work_file(one, 100000);
    ck_assert(name_is_work_file(work.text));
}

TEST(the_next_free_name_follows_those_in_use)
{
    AUTO_CLOSE int folder = fs_open_folder(AT_FDCWD, unit_folder());
    for (uint64_t number = 1; number < 40; number++) {
        ck_assert_uint_eq(name_free_number("a.hl7", NAMING_OUTPUT, 0, &folder, 1), number);
        unit_write(name_numbered("a.hl7", NAMING_OUTPUT, number).text, "", 0);
    }
}
