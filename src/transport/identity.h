/* A client certificate with its chain and key. It exists only in memory, and is wiped when freed.
 */
#pragma once

#include "transport/transport.h"

/* From a JKS or PKCS#12 store, told apart by content. Errors are predicates to follow the file's
 * name, and say what to do. A store with several private keys is refused; so is one with none, and
 * that error's code is ENOKEY. */
Identity *identity_from_store(Span store, const char *password, GError **error);

/* `key` may be empty if it is among the certificates. `password` opens an encrypted key. */
Identity *identity_from_pem(Span certificates, Span key, const char *password, GError **error);

void identity_free(Identity *identity);

/* NULL, or a sentence for the log if the certificate expires within 30 days, has expired or is not
 * valid yet. */
char *identity_warning(const Identity *identity);

/* As PEM text that lasts as long as the identity. The chain starts with its own certificate. */
Span identity_chain(const Identity *identity);
Span identity_key(const Identity *identity);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Identity, identity_free)
