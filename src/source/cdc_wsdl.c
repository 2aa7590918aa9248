#include "source/cdc_wsdl.h"

/* In these, each @ stands for the next of some words. */
#define ELEMENT(name, type, more) "    <xs:element name='" name "' type='xs:" type "'" more "/>\n"
#define OPTIONAL(name, type) ELEMENT(name, type, " minOccurs='0' nillable='true'")
#define RECORD(elements)                                                                           \
    "   <xs:element name='@'><xs:complexType><xs:sequence>\n" elements                             \
    "   </xs:sequence></xs:complexType></xs:element>\n"
#define WRITE(out, pattern, ...) write_pattern(out, pattern, (const char *const[]){__VA_ARGS__})

static void write_pattern(GString *out, const char *pattern, const char *const *words)
{
    for (const char *at = pattern; *at; at++)
        if (*at == '@')
            g_string_append(out, *words++);
        else
            g_string_append_c(out, *at);
}

/* What any operation may raise. Only the 2011 service has the first. */
static const char *const *faults_of(const CdcEdition *edition)
{
    static const char *const faults[] = {"fault", "SecurityFault", "MessageTooLargeFault",
                                         "UnsupportedOperationFault", NULL};
    return faults + !edition->faults_have_reasons;
}

static void write_types(GString *out, const CdcEdition *edition)
{
    const CdcOperation *submit = &edition->submit, *test = &edition->test;
    WRITE(out, " <types>\n  <xs:schema targetNamespace='@' elementFormDefault='qualified'>\n",
          edition->namespace);
    WRITE(out,
          RECORD(OPTIONAL("@", "string") OPTIONAL("@", "string") OPTIONAL("@", "string")
                     ELEMENT("@", "string", "")),
          submit->request, edition->user_id, edition->password, edition->facility_id,
          submit->argument);
    WRITE(out, RECORD(ELEMENT("@", "string", "")), submit->response, submit->result);
    WRITE(out, RECORD(OPTIONAL("@", "string")), test->request, test->argument);
    WRITE(out, RECORD(OPTIONAL("@", "string")), test->response, test->result);
    for (const char *const *fault = faults_of(edition); *fault; fault++) {
        if (edition->faults_have_reasons)
            WRITE(out, RECORD(OPTIONAL("Reason", "string")), *fault);
        else if (g_str_equal(*fault, "MessageTooLargeFault"))
            WRITE(
                out,
                RECORD(ELEMENT("Size", "unsignedLong", "") ELEMENT("MaxSize", "unsignedLong", "")),
                *fault);
        else
            WRITE(out, RECORD(""), *fault);
    }
    g_string_append(out, "  </xs:schema>\n </types>\n");
}

static void write_message(GString *out, const char *element, const char *part)
{
    WRITE(out, " <message name='@'><part name='@' element='cdc:@'/></message>\n", element, part,
          element);
}

static void write_operation(GString *out, const CdcEdition *edition, const CdcOperation *operation)
{
    WRITE(out,
          "  <operation name='@'>\n"
          "   <input message='cdc:@' wsam:Action='@'/>\n"
          "   <output message='cdc:@' wsam:Action='@'/>\n",
          operation->name, operation->request, operation->action, operation->response,
          operation->response_action);
    for (const char *const *fault = faults_of(edition); *fault; fault++)
        WRITE(out, "   <fault name='@' message='cdc:@'/>\n", *fault, *fault);
    g_string_append(out, "  </operation>\n");
}

static void bind_operation(GString *out, const CdcEdition *edition, const CdcOperation *operation,
                           const char *soap)
{
    WRITE(out,
          "  <operation name='@'>\n"
          "   <@:operation soapAction='@'/>\n"
          "   <input><@:body use='literal'/></input>\n"
          "   <output><@:body use='literal'/></output>\n",
          operation->name, soap, operation->action, soap, soap);
    for (const char *const *fault = faults_of(edition); *fault; fault++)
        WRITE(out, "   <fault name='@'><@:fault name='@' use='literal'/></fault>\n", *fault, soap,
              *fault);
    g_string_append(out, "  </operation>\n");
}

void cdc_wsdl_append(GString *out, const CdcEdition *edition, const char *address)
{
    static const char *const versions[] = {"soap12", "soap11"};
    const CdcOperation *const operations[] = {&edition->submit, &edition->test};
    bool is_older = edition == &cdc_2011;
    const char *port_type = is_older ? "IIS_PortType" : "IISPortType";
    const char *bindings[] = {is_older ? "client_Binding_Soap12" : "IISBindingSoap12",
                              is_older ? "client_Binding_Soap11" : "IISBindingSoap11"};
    const char *ports[] = {is_older ? "client_Port_Soap12" : "IISPortSoap12",
                           is_older ? "client_Port_Soap11" : "IISPortSoap11"};

    WRITE(out,
          "<?xml version='1.0' encoding='UTF-8'?>\n"
          "<definitions targetNamespace='@' xmlns:cdc='@'\n"
          "  xmlns='http://schemas.xmlsoap.org/wsdl/'\n"
          "  xmlns:soap11='http://schemas.xmlsoap.org/wsdl/soap/'\n"
          "  xmlns:soap12='http://schemas.xmlsoap.org/wsdl/soap12/'\n"
          "  xmlns:wsam='http://www.w3.org/2007/05/addressing/metadata'\n"
          "  xmlns:xs='http://www.w3.org/2001/XMLSchema'>\n"
          " <documentation>smm takes HL7 messages here, by the CDC's service of @."
          "</documentation>\n",
          edition->namespace, edition->namespace, edition->year);
    write_types(out, edition);
    for (size_t i = 0; i < G_N_ELEMENTS(operations); i++) {
        write_message(out, operations[i]->request, "parameters");
        write_message(out, operations[i]->response, "parameters");
    }
    for (const char *const *fault = faults_of(edition); *fault; fault++)
        write_message(out, *fault, "fault");

    WRITE(out, " <portType name='@'>\n", port_type);
    for (size_t i = 0; i < G_N_ELEMENTS(operations); i++)
        write_operation(out, edition, operations[i]);
    g_string_append(out, " </portType>\n");

    for (size_t v = 0; v < G_N_ELEMENTS(versions); v++) {
        WRITE(out,
              " <binding name='@' type='cdc:@'>\n"
              "  <@:binding style='document' transport='http://schemas.xmlsoap.org/soap/http'/>\n",
              bindings[v], port_type, versions[v]);
        for (size_t i = 0; i < G_N_ELEMENTS(operations); i++)
            bind_operation(out, edition, operations[i], versions[v]);
        g_string_append(out, " </binding>\n");
    }

    g_autofree char *location = g_markup_escape_text(address, -1);
    WRITE(out, " <service name='@'>\n", is_older ? "client_Service" : "IISService");
    for (size_t v = 0; v < G_N_ELEMENTS(versions); v++)
        WRITE(out, "  <port name='@' binding='cdc:@'><@:address location='@'/></port>\n", ports[v],
              bindings[v], versions[v], location);
    g_string_append(out, " </service>\n</definitions>\n");
}
