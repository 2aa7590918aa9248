#include "source/source.h"

#include "source/amqp_source.h"
#include "source/counter.h"
#include "source/framed_sources.h"
#include "source/link_source.h"
#include "source/mail_source.h"
#include "source/sql/sql_source.h"

static const Source *const sources[] = {
    &mllp_source, &tcp_source, &http_source, &soap_source,
    &mail_source, &sql_source, &link_source, &amqp_source,
};

const Source *source_at(size_t index)
{
    return index < G_N_ELEMENTS(sources) ? sources[index] : NULL;
}

const char *source_name_at(size_t index)
{
    const Source *source = source_at(index);
    return source ? source->name : NULL;
}
