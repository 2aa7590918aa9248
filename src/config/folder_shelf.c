#include "config/folder_shelf.h"

#include "config/inputs.h"

#include <errno.h>

typedef struct {
    Shelf shelf;
    GPtrArray *inputs; /* NULL once sealed */
    GHashTable *kept;  /* of GBytes, by path */
} FolderShelf;

static GBytes *read_inside(const char *folder, GPtrArray *inputs, const char *path, GError **error)
{
    g_autoptr(GError) trouble = NULL;
    GBytes *bytes = inputs_read_large(inputs, (Trust){folder, .confined = true}, path, &trouble);
    if (!bytes)
        fail(error, "%s",
             trouble->code == EXDEV ? "is outside the connection's folder; put a copy inside"
                                    : trouble->message);
    return bytes;
}

static GBytes *read_file(Shelf *shelf, const char *path, GError **error)
{
    FolderShelf *own = (FolderShelf *)shelf;
    GBytes *bytes = g_hash_table_lookup(own->kept, path);
    if (bytes)
        return g_bytes_new_static(g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes));
    g_autoptr(GPtrArray) unlisted = inputs_new();
    bytes = read_inside(shelf->folder, own->inputs ? own->inputs : unlisted, path, error);
    if (bytes && own->inputs)
        g_hash_table_insert(own->kept, g_strdup(path), g_bytes_ref(bytes));
    return bytes;
}

Shelf *folder_shelf_new(const char *folder, GPtrArray *inputs)
{
    FolderShelf *own = g_new(FolderShelf, 1);
    *own = (FolderShelf){
        {g_strdup(folder), read_file},
        inputs,
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)g_bytes_unref),
    };
    return &own->shelf;
}

void folder_shelf_free(Shelf *shelf)
{
    g_hash_table_unref(((FolderShelf *)shelf)->kept);
    g_free(shelf->folder);
    g_free(shelf);
}

void folder_shelf_forget(Shelf *shelf)
{
    g_hash_table_remove_all(((FolderShelf *)shelf)->kept);
}

void folder_shelf_seal(Shelf *shelf)
{
    ((FolderShelf *)shelf)->inputs = NULL;
}
