/* The headers of HTTP and MIME. */
#pragma once

/* The value of a parameter such as charset, without its quotes; NULL if there is none, or `header`
 * is NULL. */
char *header_parameter(const char *header, const char *name);
