#include "config/certificates.h"

#include "config/findings.h"
#include "config/inputs.h"
#include "config/values.h"
#include "transport/identity.h"

#include <errno.h>

#define JAVA_STORE "smm.jks"
#define OTHER_STORE "smm.p12"
#define DEFAULT_PASSWORD "changeit"
#define SWITCH "Disable Certificate Check"

static const char *find_store(const Sketch *sketch)
{
    GPtrArray *inputs = sketch->settings->inputs;
    if (inputs_probe(inputs, sketch->trust.folder, JAVA_STORE))
        return JAVA_STORE;
    return inputs_probe(inputs, sketch->trust.folder, OTHER_STORE) ? OTHER_STORE : NULL;
}

/* NULL if the block's line for it is at fault. */
static const char *password_of(const Sketch *sketch)
{
    const char *password = sketch->key_store_password;
    if (!password && block_get(sketch->block, "Key Store Password"))
        return NULL;
    return password && *password ? password : DEFAULT_PASSWORD;
}

/* Gives the identity to the settings, which outlive every destination that shares it. */
static Identity *keep(Settings *settings, Identity *identity, const char *file, unsigned line)
{
    g_autofree char *warning = identity_warning(identity);
    if (warning)
        findings_add(settings->warnings, line, "%s: %s", file, warning);
    g_ptr_array_add(settings->identities, identity);
    return identity;
}

static Identity *open_store(const Sketch *sketch, const char *name)
{
    Settings *settings = sketch->settings;
    const char *password = password_of(sketch);
    if (!password)
        return NULL;
    const Entry *entry = block_get(sketch->block, "Key Store Password");
    unsigned line = entry ? entry->line : WHOLE_FILE;
    g_autoptr(GError) error = NULL;
    g_autoptr(GBytes) bytes = inputs_read(settings->inputs, sketch->trust, name, &error);
    Identity *identity =
        bytes ? identity_from_store(span_of_gbytes(bytes), password, &error) : NULL;
    if (identity)
        return keep(settings, identity, name, line);
    if (bytes && error->code == ENOKEY)
        findings_add(settings->warnings, line,
                     "the key store %s holds no private key, so smm shows no certificate; to trust "
                     "a certificate in it, export that as PEM and name it in CA File",
                     name);
    else
        findings_add(settings->faults, line, "the key store %s %s", name, error->message);
    return NULL;
}

static void share_store(const GPtrArray *users, const char *name)
{
    const Sketch *opener = users->pdata[0];
    for (unsigned i = 1; i < users->len && !block_get(opener->block, "Key Store Password"); i++)
        opener = users->pdata[i];
    Identity *identity = open_store(opener, name);
    for (unsigned i = 0; i < users->len; i++)
        ((Sketch *)users->pdata[i])->destination->identity = identity;
}

static bool is_named_as_store(const char *path)
{
    const char *ending = strrchr(path, '.');
    return ending &&
           (g_ascii_strcasecmp(ending, ".jks") == 0 || g_ascii_strcasecmp(ending, ".p12") == 0 ||
            g_ascii_strcasecmp(ending, ".pfx") == 0);
}

static void read_own_identity(Sketch *sketch, const Entry *entry)
{
    const char *password = password_of(sketch);
    const Entry *key_entry = block_get(sketch->block, "Client Key");
    if (!sketch->certificate || !password || (key_entry && !sketch->key))
        return;
    g_autofree char *path = value_path(entry->value);
    g_autofree char *shown = text_printable(path);
    Span content = span_of_gbytes(sketch->certificate);
    g_autoptr(GError) error = NULL;
    Identity *identity =
        is_named_as_store(path) && !key_entry
            ? identity_from_store(content, password, &error)
            : identity_from_pem(content, span_of_gbytes(sketch->key), password, &error);
    if (identity)
        sketch->destination->identity = keep(sketch->settings, identity, shown, entry->line);
    else
        findings_add(sketch->settings->faults, entry->line, "Client Certificate %s %s", shown,
                     error->message);
}

static bool is_switch_on(const Entry *entry)
{
    return entry && (word_is(entry->value, "y") || word_is(entry->value, "yes") ||
                     word_is(entry->value, "true"));
}

/* The switch works just where it did in the Java SMM, so that no site is less safe than it was.
 * NULL if this is such a place. */
static const char *why_switch_is_idle(const Sketch *sketch, bool is_first, const char *store)
{
    if (!sketch->destination->transport->may_skip_chain_check)
        return "with this Type";
    if (!is_first)
        return "after the first block";
    if (g_strcmp0(store, JAVA_STORE) != 0 || block_get(sketch->block, "Client Certificate"))
        return "unless the key store " JAVA_STORE " is used";
    return NULL;
}

static void read_switch(Sketch *sketch, bool is_first, const char *store)
{
    const Entry *entry = block_get(sketch->block, SWITCH);
    if (!is_switch_on(entry) || !sketch->destination->transport)
        return;
    const char *idle = why_switch_is_idle(sketch, is_first, store);
    sketch->destination->skip_chain_check = !idle;
    if (idle)
        findings_add(sketch->settings->warnings, entry->line,
                     SWITCH " has no effect %s, so the certificate is checked; to trust a private "
                            "authority, name its certificate in CA File",
                     idle);
    else
        findings_add(sketch->settings->warnings, entry->line,
                     SWITCH " is in effect, so anyone on the way can pose as the registry; name "
                            "the certificate of its authority in CA File, and remove this line");
}

void certificates_read(const GPtrArray *sketches)
{
    const Sketch *first = sketches->pdata[0];
    const char *store = find_store(first);
    g_autoptr(GPtrArray) store_users = g_ptr_array_new();
    for (unsigned i = 0; i < sketches->len; i++) {
        Sketch *sketch = sketches->pdata[i];
        const Entry *certificate = block_get(sketch->block, "Client Certificate");
        const Entry *key = block_get(sketch->block, "Client Key");
        if (certificate)
            read_own_identity(sketch, certificate);
        else if (key)
            findings_add(sketch->settings->faults, key->line,
                         "a Client Key needs its certificate; add a Client Certificate line");
        else
            g_ptr_array_add(store_users, sketch);
        read_switch(sketch, i == 0, store);
    }
    const Entry *own = block_get(first->block, "Client Certificate");
    if (store && store_users->len > 0)
        share_store(store_users, store);
    else if (store && own && !span_is(own->value, store))
        findings_add(first->settings->warnings, own->line,
                     "Client Certificate is shown in place of the key store %s; remove one", store);
}
