#include "config/certificates.h"

#include "config/findings.h"
#include "config/inputs.h"
#include "config/values.h"

#define JAVA_STORE "smm.jks"
#define OTHER_STORE "smm.p12"
#define SWITCH "Disable Certificate Check"

static const char *find_store(const Draft *draft)
{
    GPtrArray *inputs = draft->settings->inputs;
    if (inputs_probe(inputs, draft->trust.folder, JAVA_STORE))
        return JAVA_STORE;
    return inputs_probe(inputs, draft->trust.folder, OTHER_STORE) ? OTHER_STORE : NULL;
}

static bool is_switch_on(const Entry *entry)
{
    return entry && (word_is(entry->value, "y") || word_is(entry->value, "yes") ||
                     word_is(entry->value, "true"));
}

/* The switch works just where it did in the Java SMM, so that no site is less safe than it was.
 * NULL if this is such a place. */
static const char *why_switch_is_idle(const Draft *draft, bool is_first, const char *store)
{
    static const char *const types[] = {
        "POST",    "RAW",           "IL WS",   "Envision SOAP", "Envision SOAP11", "CA SOAP",
        "ND SOAP", "OR ALERT SOAP", "OR SOAP", "SC SOAP",       "WI SOAP",         NULL};
    if (!g_strv_contains(types, draft->destination->transport->name))
        return "with this Type";
    if (!is_first)
        return "after the first block";
    if (g_strcmp0(store, JAVA_STORE) != 0 || block_get(draft->block, "Client Certificate"))
        return "unless the key store " JAVA_STORE " is used";
    return NULL;
}

static void read_switch(Draft *draft, bool is_first, const char *store)
{
    const Entry *entry = block_get(draft->block, SWITCH);
    if (!is_switch_on(entry) || !draft->destination->transport)
        return;
    const char *idle = why_switch_is_idle(draft, is_first, store);
    draft->destination->skip_chain_check = !idle;
    if (idle)
        findings_add(draft->settings->warnings, entry->line,
                     SWITCH " has no effect %s, so the certificate is checked; to trust a private "
                            "authority, name its certificate in CA File",
                     idle);
    else
        findings_add(draft->settings->warnings, entry->line,
                     SWITCH " is in effect, so anyone on the way can pose as the registry; name "
                            "the certificate of its authority in CA File, and remove this line");
}

void certificates_read(const GPtrArray *drafts)
{
    Draft *first = drafts->pdata[0];
    const char *store = find_store(first);
    if (store)
        findings_add(first->settings->faults, WHOLE_FILE,
                     "the key store %s is not supported by this version of smm", store);
    for (unsigned i = 0; i < drafts->len; i++)
        read_switch(drafts->pdata[i], i == 0, store);
}
