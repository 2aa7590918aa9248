/* Addresses of ports and of senders, and ranges of them. No name is ever looked up. */
#pragma once

#include "util/error.h"
#include "util/text.h"

#include <arpa/inet.h>
#include <stdint.h>

/* An IPv4 address is kept in its IPv4-mapped form, so the two forms are equal. */
typedef struct in6_addr Host;

typedef struct {
    Host host;
    uint16_t port;
} Address;

typedef union {
    struct sockaddr any;
    struct sockaddr_in v4;
    struct sockaddr_in6 v6;
} SocketAddress;

/* From 10.0.0.5:2575, [::1]:2575 or localhost:2575. The error is a predicate. */
bool address_parse(const char *text, Address *address, GError **error);

Address address_from_socket(const SocketAddress *socket);

/* Returns the length of `socket`. */
socklen_t address_to_socket(Address address, SocketAddress *socket);

typedef struct {
    char text[INET6_ADDRSTRLEN];
} HostText;

HostText host_text(Host host);
bool host_is_loopback(Host host);

typedef struct {
    Host base;
    unsigned bits; /* of 128 */
} Network;

/* A list of Network, from addresses and CIDR ranges with commas or blanks between them. The error
 * is a predicate. */
GArray *networks_parse(Span text, GError **error);
bool networks_hold(const GArray *networks, Host host);
bool networks_overlap(const GArray *some, const GArray *others);
