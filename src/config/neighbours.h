/* The connections that a folder's routes lead to, and those that theirs lead to. Each config is
 * read once, and listed among the inputs. */
#pragma once

#include "config/blocks.h"

typedef struct Neighbour Neighbour;
struct Neighbour {
    char *path;           /* real */
    char *trouble;        /* a predicate, if its config cannot be read */
    const Format *format; /* NULL if that key is faulty */
    char *charset;
    GPtrArray *onward;   /* the folders that its routes name */
    const Neighbour *by; /* where the search for a loop came from */
};

typedef struct Neighbours Neighbours;

Neighbours *neighbours_new(const char *folder, GPtrArray *inputs);
void neighbours_free(Neighbours *neighbours);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Neighbours, neighbours_free)

/* The connection that the folder's own config calls `name`, or NULL with a predicate. */
Neighbour *neighbours_find(Neighbours *neighbours, const char *name, GError **error);

/* Such as "a -> b -> a", if routes lead from `target` back to the folder; otherwise NULL. What one
 * call has searched, the next does not search again. */
char *neighbours_loop(Neighbours *neighbours, Neighbour *target);

bool entry_is_route(const Entry *entry);

/* As route_split(), with each folder's name as the file system has it. */
GPtrArray *route_folders(const Entry *route, Span *condition, GError **error);
