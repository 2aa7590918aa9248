/* How one family of registries words its verdicts. */
#pragma once

#include "transport/phrase.h"
#include "transport/transport.h"

struct AckType {
    const char *name;
    const char *bare_acceptance; /* a reply of just this word, in any case, accepts; or NULL */
    const Phrase *setup_problems;
    const Phrase *rejections;
    bool rejections_need_ae; /* they do not count under AA */
    bool weighs_severity;    /* AE rejects, unless its ERR segments only warn or inform */
};

/* The default, if the destination names none. */
const AckType *ack_type_of(const Destination *destination);
