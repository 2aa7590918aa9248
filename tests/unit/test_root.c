#include "unit.h"

#include "daemon/root.h"
#include "util/fs.h"

#include <sys/stat.h>
#include <unistd.h>

static void enter_folder(void)
{
    unit_write("root/file", "", -1);
    ck_assert_int_eq(chdir(unit_folder()), 0);
    ck_assert_int_eq(symlink("root", "link"), 0);
}

TEST(two_names_resolve_to_one_path)
{
    enter_folder();
    Sighting plain = root_resolve("root");
    Sighting linked = root_resolve("./link/");
    ck_assert_str_eq(plain.subfolders->pdata[0], linked.subfolders->pdata[0]);
    sighting_clear(&plain);
    sighting_clear(&linked);
}

TEST(only_a_folder_is_a_root)
{
    enter_folder();
    ck_assert_int_eq(root_resolve("root/file").found, FOUND_NOTHING);
    ck_assert_int_eq(root_resolve("absent").found, FOUND_NOTHING);
    ck_assert_int_eq(root_resolve("").found, FOUND_NOTHING);
}

TEST(a_root_has_one_daemon_until_that_leaves)
{
    enter_folder();
    AUTO_CLOSE int first = -1;
    AUTO_CLOSE int second = -1;
    ck_assert(root_claim("root", &first));
    ck_assert(root_claim("root", &first));
    ck_assert(!root_claim("link", &second));
    fs_close(&first);
    ck_assert(root_claim("link", &second));
}

TEST(a_missing_root_is_claimed_by_name_and_followed_when_it_comes)
{
    enter_folder();
    AUTO_CLOSE int first = -1;
    AUTO_CLOSE int second = -1;
    AUTO_CLOSE int neighbour = -1;
    AUTO_CLOSE int parent = -1;
    ck_assert(root_claim("later", &first));
    ck_assert(!root_claim("later", &second));
    ck_assert(root_claim("other", &neighbour));
    ck_assert(root_claim(".", &parent));

    ck_assert_int_eq(mkdir("later", 0700), 0);
    ck_assert(root_claim("later", &first));
    ck_assert(!root_claim("later", &second));
}
