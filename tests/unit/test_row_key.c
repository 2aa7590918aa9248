#include "unit.h"

#include "source/sql/key.h"

TEST(any_key_is_read_as_it_was_written)
{
    g_autoptr(GRand) dice = g_rand_new_with_seed(8);
    for (int round = 0; round < 2000; round++) {
        g_auto(Arena) arena = {0};
        char bytes[16];
        for (size_t i = 0; i < sizeof bytes; i++)
            bytes[i] = (char)g_rand_int_range(dice, 0, 256);
        Span some = {bytes, (size_t)g_rand_int_range(dice, 0, sizeof bytes)};
        const NamedCell key[] = {{.value = {CELL_TEXT, some}},
                                 {.value = cell_of_integer(-round, &arena)},
                                 {.value = {CELL_BLOB, some}}};
        const char *word = key_write((Tuple){key, G_N_ELEMENTS(key)}, &arena);
        ck_assert(g_str_is_ascii(word) && !strchr(word, '\n'));
        Cell read[G_N_ELEMENTS(key)];
        key_read(word, read, G_N_ELEMENTS(read), &arena);
        for (size_t i = 0; i < G_N_ELEMENTS(key); i++)
            ck_assert(read[i].kind == key[i].value.kind &&
                      span_equal(read[i].bytes, key[i].value.bytes));
    }
}

TEST(a_damaged_key_is_null)
{
    static const char *const words[] = {"", "x1", "n", "n1 OR 1", "n1--", "n1%001", "y1", "t%4"};
    g_auto(Arena) arena = {0};
    for (size_t i = 0; i < G_N_ELEMENTS(words); i++) {
        Cell cells[2];
        key_read(words[i], cells, 2, &arena);
        ck_assert_msg(cells[0].kind == CELL_NULL && cells[1].kind == CELL_NULL, "%s", words[i]);
    }
}

TEST(a_row_and_its_delete_have_the_same_ordering_key)
{
    const NamedCell id = {span_of("id"), cell_of_text("\"},\"columns\":")};
    const Children lines = {.table = span_of("lines"), .by = &id.name};
    for (size_t i = 0; i < 4; i++) {
        g_autoptr(GString) line = g_string_new(NULL);
        row_write(&(Row){.table = span_of("t"),
                         .operation = i < 2 ? ROW_UPSERT : ROW_DELETE,
                         .key = {&id, 1},
                         .children = &lines,
                         .child_tables = i % 2},
                  line);
        g_autofree char *key = row_ordering_key(span_of_string(line));
        ck_assert_str_eq(key, "t \"id\":\"\\\"},\\\"columns\\\":\"");
    }
}
