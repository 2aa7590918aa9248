/* Where schemas, stylesheets and XPath run: libxml2 and libxslt print nothing, and can open only
 * what a shelf gives them. Outside a sandbox they can open nothing at all. */
#pragma once

#include "util/error.h"
#include "util/text.h"

#include <libxml/tree.h>
#include <libxml/xmlerror.h>

typedef struct Shelf Shelf;
struct Shelf {
    char *folder; /* absolute */

    /* The file at an absolute path, or NULL with a predicate. */
    GBytes *(*read)(Shelf *shelf, const char *path, GError **error);
};

typedef struct {
    Shelf *shelf;
    char *refusal; /* of the first file that could not be had */
    bool refusal_located;
    char *complaint; /* the first error, with any file and line */
    bool located;    /* it has those */
    GString *loose;  /* what libxslt has said, which comes in pieces */

    xmlStructuredErrorFunc outer_handler;
    void *outer_data;
    xmlGenericErrorFunc outer_printer;
    void *outer_printer_data;
} Sandbox;

/* For this thread, until it is left; they do not nest. `shelf` may be NULL. */
void sandbox_enter(Sandbox *sandbox, Shelf *shelf);
void sandbox_leave(Sandbox *sandbox);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Sandbox, sandbox_leave)

/* What went wrong first, on one line, or NULL. It may quote any document. */
const char *sandbox_complaint(Sandbox *sandbox);

/* The same after a failure: never NULL. */
const char *sandbox_cause(Sandbox *sandbox);

/* Reports an error at `node` to this thread's sandbox, as the libraries do. */
void sandbox_complain(const xmlNode *node, const char *cause);

/* Adds to `loose`, unless that is long already. */
void sandbox_note(Sandbox *sandbox, const char *text);

/* The cause of a stylesheet's failure, with the place that libxslt gave. */
char *sandbox_account(Sandbox *sandbox);

/* The address by which the libraries can ask for a file of the shelf. */
char *shelf_address(const Shelf *shelf, const char *path);

/* `text` as one printable line of bounded length. */
char *one_line(const char *text);

/* How many steps XPath or a stylesheet may take over a message of that many bytes. */
static inline unsigned long most_steps(size_t size)
{
    return 20000000 + 50 * size;
}
