#include "transform/schemas.h"

#include "format/xml_parse.h"

#include <libxml/schemasInternals.h>
#include <libxml/xmlschemas.h>

enum {
    MOST_ROOTS_NAMED = 12,
    MOST_ERRORS_NAMED = 5,
};

typedef struct {
    char *name;
    xmlSchema *compiled;
} Schema;

typedef struct {
    const Schema *schema;
    const xmlSchemaElement *declaration;
} Root;

struct Schemas {
    GPtrArray *all;
    GHashTable *roots; /* by root_name() */
    GPtrArray *names;  /* its keys: the first of each schema, then the rest */
};

static void schema_free(void *pointer)
{
    Schema *schema = pointer;
    g_free(schema->name);
    xmlSchemaFree(schema->compiled);
    g_free(schema);
}

Schemas *schemas_new(void)
{
    Schemas *schemas = g_new(Schemas, 1);
    schemas->all = g_ptr_array_new_with_free_func(schema_free);
    schemas->roots = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    schemas->names = g_ptr_array_new();
    return schemas;
}

void schemas_free(Schemas *schemas)
{
    g_ptr_array_unref(schemas->names);
    g_hash_table_unref(schemas->roots);
    g_ptr_array_unref(schemas->all);
    g_free(schemas);
}

/* As libxml2 writes it. */
static char *root_name(const xmlChar *namespace, const xmlChar *name)
{
    return namespace ? g_strdup_printf("{%s}%s", namespace, name) : g_strdup((const char *)name);
}

static void collect(void *declaration, void *list, G_GNUC_UNUSED const xmlChar *name)
{
    g_ptr_array_add(list, declaration);
}

static const xmlChar *file_of(const xmlSchemaElement *declaration)
{
    return declaration->node->doc->URL;
}

/* Those of the schema's own file come first, since the root is likely among them. */
static int in_written_order(const void *a, const void *b, void *own_file)
{
    const xmlSchemaElement *first = *(xmlSchemaElement *const *)a;
    const xmlSchemaElement *second = *(xmlSchemaElement *const *)b;
    int order = (second->node->doc == own_file) - (first->node->doc == own_file);
    return order ? order : first->node->line - second->node->line;
}

/* What a schema imports is in other namespaces, and no root: versions often share that. */
static bool claim_roots(Schemas *schemas, const Schema *schema, GError **error)
{
    g_autoptr(GPtrArray) declarations = g_ptr_array_new();
    xmlHashScan(schema->compiled->elemDecl, collect, declarations);
    g_ptr_array_sort_with_data(declarations, in_written_order, schema->compiled->doc);
    for (unsigned i = 0; i < declarations->len; i++) {
        Root root = {schema, declarations->pdata[i]};
        g_autofree char *name =
            root_name(root.declaration->targetNamespace, root.declaration->name);
        const Root *rival = g_hash_table_lookup(schemas->roots, name);
        if (rival && xmlStrEqual(file_of(rival->declaration), file_of(root.declaration)))
            continue;
        if (rival)
            return fail(error, "names %s and %s, which both declare the root %s; keep one",
                        rival->schema->name, schema->name, name);
        g_ptr_array_insert(schemas->names,
                           i ? -1 : (int)MIN(schemas->all->len - 1, schemas->names->len), name);
        g_hash_table_insert(schemas->roots, g_steal_pointer(&name), g_memdup2(&root, sizeof root));
    }
    return declarations->len > 0 ||
           fail(error, "names %s, which declares no element; name the file that declares the root",
                schema->name);
}

bool schemas_add(Schemas *schemas, Shelf *shelf, const char *name, GError **error)
{
    g_auto(Sandbox) sandbox;
    sandbox_enter(&sandbox, shelf);
    g_autofree char *address = shelf_address(shelf, name);
    xmlSchemaParserCtxt *parser = xmlSchemaNewParserCtxt(address);
    Schema *schema = g_new(Schema, 1);
    *schema = (Schema){one_line(name), xmlSchemaParse(parser)};
    xmlSchemaFreeParserCtxt(parser);
    g_ptr_array_add(schemas->all, schema);
    /* libxml2 goes on without an import that it cannot have. */
    if (!schema->compiled || sandbox.refusal)
        return fail(error, "cannot be used: %s", sandbox_cause(&sandbox));
    return claim_roots(schemas, schema, error);
}

static bool refuse_root(const Schemas *schemas, const char *name, GError **error)
{
    g_autoptr(GString) known = g_string_new(NULL);
    unsigned count = MIN(schemas->names->len, MAX(schemas->all->len, MOST_ROOTS_NAMED));
    for (unsigned i = 0; i < count; i++)
        g_string_append_printf(known, "%s%s", i ? ", " : "", (char *)schemas->names->pdata[i]);
    if (count < schemas->names->len)
        g_string_append_printf(known, " and %u more", schemas->names->len - count);
    g_autofree char *shown = one_line(name);
    return fail(error, "no Schema has the root %s; the known roots are %s", shown, known->str);
}

typedef struct {
    const char *unit; /* what the tree's line numbers count */
    unsigned count;
    long first_line;
    GString *causes;
} Flaws;

static void note_flaw(void *data, XmlProblem *flaw)
{
    Flaws *flaws = data;
    if (flaw->level < XML_ERR_ERROR || ++flaws->count > MOST_ERRORS_NAMED)
        return;
    long line = flaw->node ? xmlGetLineNo(flaw->node) : flaw->line;
    if (flaws->count == 1)
        flaws->first_line = line;
    else
        g_string_append_printf(flaws->causes, " At %s %ld: ", flaws->unit, line);
    g_autofree char *cause = one_line(flaw->message ? flaw->message : "");
    g_string_append(flaws->causes, cause);
}

static bool validate(const Schema *schema, const Message *message, char **detail, GError **error)
{
    g_auto(Sandbox) sandbox;
    sandbox_enter(&sandbox, NULL);
    g_autoptr(GString) causes = g_string_new(NULL);
    Flaws flaws = {message->format->xml_root ? "segment" : "line", .causes = causes};
    xmlSchemaValidCtxt *validator = xmlSchemaNewValidCtxt(schema->compiled);
    xmlSchemaSetValidStructuredErrors(validator, note_flaw, &flaws);
    /* In an XML form these only say how the text was laid out, as with a final line end. */
    xmlNode *root = xmlDocGetRootElement(message->tree);
    xmlAttr *attributes = root->properties;
    root->properties = message->format->xml_root ? NULL : attributes;
    int result = xmlSchemaValidateDoc(validator, message->tree);
    root->properties = attributes;
    xmlSchemaFreeValidCtxt(validator);
    if (result == 0)
        return true;
    if (flaws.count > MOST_ERRORS_NAMED)
        g_string_append_printf(causes, " There are %u more.", flaws.count - MOST_ERRORS_NAMED);
    *detail = g_strdup(flaws.count ? causes->str : sandbox_cause(&sandbox));
    return fail(error, "it does not fit the schema %s at %s %ld", schema->name, flaws.unit,
                MAX(flaws.first_line, 1));
}

bool schemas_check(const Schemas *schemas, Message *message, char **detail, GError **error)
{
    if (!message_tree(message, error))
        return false;
    const xmlNode *element = xmlDocGetRootElement(message->tree);
    g_autofree char *name = root_name(element->ns ? element->ns->href : NULL, element->name);
    const Root *root = g_hash_table_lookup(schemas->roots, name);
    return root ? validate(root->schema, message, detail, error)
                : refuse_root(schemas, name, error);
}
