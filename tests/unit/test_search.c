#include "unit.h"

#include "daemon/search.h"

#include <unistd.h>

TEST(only_real_subfolders_are_listed)
{
    unit_write("clinic/smm.config.txt", "", -1);
    unit_write("lost+found/smm.config.txt", "", -1);
    unit_write("notes.txt", "", -1);
    ck_assert_int_eq(chdir(unit_folder()), 0);
    ck_assert_int_eq(symlink("clinic", "link"), 0);

    Stamp listed = {0};
    Sighting sighting = search_folder(".", NULL, &listed);
    ck_assert_uint_eq(sighting.subfolders->len, 1);
    ck_assert_str_eq(sighting.subfolders->pdata[0], "./clinic");
    ck_assert_ptr_null(sighting.near_miss);
    sighting_clear(&sighting);

    ck_assert_int_eq(search_folder("clinic", NULL, &listed).found, FOUND_CONNECTION);
    ck_assert_int_eq(search_folder("link", NULL, &listed).found, FOUND_NOTHING);
    ck_assert_int_eq(search_folder("absent", NULL, &listed).found, FOUND_NOTHING);
}

TEST(a_misnamed_config_is_noticed)
{
    unit_write("smm.config.txt.txt", "", -1);
    Stamp listed = {0};
    Sighting sighting = search_folder(unit_folder(), NULL, &listed);
    ck_assert_int_eq(sighting.found, FOUND_SUBFOLDERS);
    ck_assert(g_str_has_suffix(sighting.near_miss, "/smm.config.txt.txt"));
    sighting_clear(&sighting);
}

TEST(a_folder_is_listed_again_only_when_it_has_changed)
{
    Stamp listed;
    ck_assert(stamp_path(unit_folder(), &listed));
    ck_assert_int_eq(search_folder(unit_folder(), NULL, &listed).found, FOUND_NO_CHANGE);
    listed.changed--;
    unit_write("smm.config.txt", "", -1);
    ck_assert_int_eq(search_folder(unit_folder(), NULL, &listed).found, FOUND_CONNECTION);
}
