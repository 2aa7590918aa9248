#include "report/needle.h"

#include "unit.h"

static char *random_text(GRand *random, int shortest, int longest)
{
    static const char letters[] = "aAbB1\"[{";
    int length = g_rand_int_range(random, shortest, longest + 1);
    char *text = g_malloc0((size_t)length + 1);
    for (int i = 0; i < length; i++)
        text[i] = letters[g_rand_int_range(random, 0, sizeof letters - 1)];
    return text;
}

TEST(a_needle_is_found_where_the_c_library_finds_it)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (unsigned i = 0; i < 3000; i++) {
        g_autofree char *wanted = random_text(random, 2, 5);
        g_autofree char *text = random_text(random, 0, 200);
        g_autoptr(Needle) needle = needle_new(span_of(wanted));
        ck_assert_ptr_eq(needle_find(needle, span_of(text)), strcasestr(text, wanted));
    }
}
