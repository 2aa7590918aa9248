/* What each SOAP type sends. The addresses here are names in XML: nothing connects to them. */
#include "transport/soap.h"

#include "transport/courier.h"

/* clang-format off */
#define CDC "urn:cdc:iisb:2011"
#define IIS "urn:cdc:iisb:2014"
#define HUB "urn:cdc:iisb:hub:2014"
#define TEMPURI "http://tempuri.org/"
#define ND "https://ndiisioptest.noridian.com/"
#define SC "http://dhec.sc.gov/HL7/WebServices/ProcessMessage/"
#define IL "http://HL7_ICARE"
#define OR "http://vaccination.org/"
#define MO TEMPURI "SMVAX_ProviderInterface_EXT_WS/ProviderInterface_EXT_WS"
#define NJ "http://njiis.njdoh.gov/ims/service/schema/hl7/"
#define AZ "http://www.azdhs.gov"
#define WSA "http://www.w3.org/2005/08/addressing"
#define WSS "http://docs.oasis-open.org/wss/2004/01/oasis-200401-wss-"

/* An element: plain; in a namespace with its children; in a namespace that a prefix names. */
#define TAG(name, content) "<" name ">" content "</" name ">"
#define IN(uri, name, content) "<" name " xmlns=\"" uri "\">" content "</" name ">"
#define AS(prefix, uri, name, content) \
    "<" prefix ":" name " xmlns:" prefix "=\"" uri "\">" content "</" prefix ":" name ">"

#define ACTION(action) AS("wsa", WSA, "Action", action)
#define TO(name) AS("wsa", WSA, "To", name)
#define MESSAGE_ID(scheme) AS("wsa", WSA, "MessageID", scheme "{I}")
#define ADDRESSED(action) ACTION(action) MESSAGE_ID("uuid:")
#define HUB_HEADER IN(HUB, "HubRequestHeader", TAG("DestinationId", "{D}"))

#define SECURITY(attributes, id, more) \
    "<wsse:Security xmlns:wsse=\"" WSS "wssecurity-secext-1.0.xsd\"" \
    " xmlns:wsu=\"" WSS "wssecurity-utility-1.0.xsd\"" attributes ">" \
    "<wsse:UsernameToken wsu:Id=\"UsernameToken-" id "\">" TAG("wsse:Username", "{U}") \
    "<wsse:Password Type=\"" WSS "username-token-profile-1.0#PasswordText\">{P}</wsse:Password>" \
    more "</wsse:UsernameToken></wsse:Security>"

#define LOGIN TAG("username", "{U}") TAG("password", "{P}")
#define CDC_MESSAGE TAG("facilityID", "{F}") TAG("hl7Message", "{M}")
#define CDC_ACTION CDC ":submitSingleMessage"
#define CDC_BODY IN(CDC, "submitSingleMessage", LOGIN CDC_MESSAGE)
#define CDC_SUBMIT {CDC_ACTION, NULL, CDC_BODY}
#define MA_SUBMIT(action) \
    {action, SECURITY("", "100", ""), IN(CDC, "submitSingleMessage", CDC_MESSAGE)}

#define IIS_ACTION(operation) IIS ":IISPortType:" operation "Request"
#define HUB_ACTION(operation) HUB ":IISHubPortType:" operation "Request"
#define IIS_BODY IN(IIS, "SubmitSingleMessageRequest", \
    TAG("Username", "{U}") TAG("Password", "{P}") TAG("FacilityID", "{F}") TAG("Hl7Message", "{M}"))

#define ENVISION_BODY IN(TEMPURI, "ExecuteHL7Message", \
    TAG("userName", "{U}") TAG("password", "{P}") TAG("flatWire", "{M}"))

#define NJ_BODY(path, verb) IN(NJ path "/request", "NJIISIMS" verb "Request", \
    TAG("RequestHeader", TAG("FacilityID", "{U}") TAG("FacilityKey", "{P}")) \
    TAG(verb "Request", TAG("NJIISProviderID", "{F}") TAG("HL7MessageVersion", "2.5.1") \
                        TAG("RequestHL7Message", "{M}")))

#define IL_ACTION IL "/HL7Exchange/HL7Request"
#define OR_ACTION OR "IVaccinationService/UpdateHistoryRequest"
#define MO_OPERATION "SMVHL7VAL_x0028__x0029_"
#define KS_OPERATION(space) "Request" space "or" space "Post" space "Information" space "from" \
    space "the" space "Immunization" space "Registry"

#define ECHO_BACK TAG("echoBack", SOAP_ECHO)
#define CDC_ECHO IN(CDC, "connectivityTest", ECHO_BACK)
#define IIS_ECHO IN(IIS, "ConnectivityTestRequest", TAG("EchoBack", SOAP_ECHO))
#define NO_LOGIN "which carries no login, so only a message can show that the password is right"
#define TEST(action, header, body) (&(const SoapTest){ \
    {action, header, body}, "the registry answered its connectivity test, " NO_LOGIN, NULL})
#define CDC_TEST TEST(CDC ":connectivityTest", NULL, CDC_ECHO)

static const SoapTest florida_test = {
    {CDC ":connectivityTestFL", NULL, IN(CDC, "connectivityTestFL", ECHO_BACK LOGIN)},
    "the registry answered its connectivity test, which carries the User Id and the password; "
    "only a message can show that the Facility Id is right",
    NULL,
};

/* The gateway answers the first itself, and passes the second on to the registry. */
static const SoapTest test_through_gateway = {
    {NULL, HUB_HEADER ADDRESSED(HUB_ACTION("ConnectivityTest")), IIS_ECHO},
    "the gateway, and the registry behind it, answered the connectivity test, " NO_LOGIN,
    NULL,
};
static const SoapTest gateway_test = {
    {NULL, ADDRESSED(IIS_ACTION("ConnectivityTest")), IIS_ECHO}, NULL, &test_through_gateway,
};

#define OREGON \
    .submit = {OR_ACTION, \
               SECURITY(" soap:mustUnderstand=\"true\"", "{H}", \
                        "<wsse:Nonce EncodingType=\"" WSS \
                        "soap-message-security-1.0#Base64Binary\">{N}</wsse:Nonce>" \
                        TAG("wsu:Created", "{C}")) ADDRESSED(OR_ACTION), \
               AS("vac", OR, "UpdateHistory", TAG("arg0", "{M}"))}, \
    .encoding = ENCODING_CDATA, .reply_element = "return"

/* A row is SOAP 1.2, with CR as a reference and a plain reply, unless it says otherwise. */
#define MEMBERS(type, ...) .name = type, .dialect = &(const SoapDialect){__VA_ARGS__}, \
    .batch_size = 1, .carries = transport_carries_hl7, .check = soap_check, .open = soap_open, \
    .deliver = courier_deliver, .close = courier_close, .contact = soap_contact
#define ROW(...) {MEMBERS(__VA_ARGS__)}
#define LAX(...) {MEMBERS(__VA_ARGS__), .may_skip_chain_check = true}

const Transport soap_transports[] = {
    ROW("SOAP", .submit = CDC_SUBMIT, .reply_element = "return", .decoding = DECODING_FORM,
        .test = CDC_TEST),
    ROW("SOAP 2014",
        .submit = {IIS_ACTION("SubmitSingleMessage"), ADDRESSED(IIS_ACTION("SubmitSingleMessage")),
                   IIS_BODY},
        .reply_element = "Hl7Message",
        .test = TEST(IIS_ACTION("ConnectivityTest"), ADDRESSED(IIS_ACTION("ConnectivityTest")),
                     IIS_ECHO)),
    ROW("IZ Gateway",
        .submit = {NULL, HUB_HEADER ADDRESSED(HUB_ACTION("SubmitSingleMessage")), IIS_BODY},
        .reply_element = "Hl7Message", .test = &gateway_test),
    LAX("Envision SOAP", .submit = {NULL, NULL, ENVISION_BODY},
        .encoding = ENCODING_XML_RAW_CR, .reply_element = "ExecuteHL7MessageResult",
        .test = TEST(NULL, NULL, IN(TEMPURI, "connectivityTest", ECHO_BACK))),
    LAX("Envision SOAP11", .version = SOAP_11,
        .submit = {TEMPURI "ExecuteHL7Message", NULL, ENVISION_BODY},
        .encoding = ENCODING_XML_RAW_CR, .reply_element = "ExecuteHL7MessageResult"),
    ROW("AL SOAP",
        .submit = {"urn:aliishl7", NULL,
                   IN("https://test-hie.adph.state.al.us", "aliiashl7", TAG("payload", "{M}"))},
        .reply_element = "payload"),
    ROW("AZ SOAP",
        .submit = {AZ "/ASIIS/Sync_Submit", NULL,
                   AS("az", AZ, "Sync_Submit",
                      AS("azq", "http://AIE_Schemas.ASIIS_Request", "Request",
                         TAG("Message", "{M}")
                         TAG("Credentials", TAG("Username", "{U}") TAG("Password", "{P}"))))},
        .reply_element = "Message"),
    LAX("CA SOAP", .version = SOAP_11, .submit = CDC_SUBMIT, .encoding = ENCODING_CDATA,
        .reply_element = "return", .test = CDC_TEST),
    ROW("CO SOAP", .submit = CDC_SUBMIT, .encoding = ENCODING_XML_LF, .reply_element = "return",
        .test = CDC_TEST),
    ROW("FL SOAP", .submit = CDC_SUBMIT, .encoding = ENCODING_XML_LF, .reply_element = "return",
        .decoding = DECODING_AMPERSANDS, .test = &florida_test),
    ROW("HI SOAP", .submit = CDC_SUBMIT, .reply_element = "return", .test = CDC_TEST),
    ROW("IL SOAP", .version = SOAP_12_AS_TEXT_XML, .submit = {NULL, NULL, CDC_BODY},
        .encoding = ENCODING_XML_RAW_CR, .reply_element = "return",
        .test = TEST(NULL, NULL, CDC_ECHO)),
    LAX("IL WS",
        .submit = {IL_ACTION, TO("https://icarehl7.dph.illinois.gov") ACTION(IL_ACTION),
                   IN(IL, "HL7Request", LOGIN TAG("HL7Message", "{M}"))},
        .encoding = ENCODING_XML_RAW_CR, .reply_element = "HL7RequestResult"),
    ROW("KS SOAP",
        .submit = {TEMPURI KS_OPERATION(" "), NULL,
                   IN(TEMPURI, KS_OPERATION("_x0020_"),
                      TAG("PASSWORD", "{P}") TAG("FACILITYID", "{F}") TAG("MESSAGEDATA", "{M}"))},
        .encoding = ENCODING_BASE64, .reply_element = KS_OPERATION("_x0020_") "Result"),
    ROW("KY KHIE",
        .submit = {"SendHIEMessage",
                   ACTION("SendHIEMessage") MESSAGE_ID("urn:uuid:")
                   TO("https://localhost:8443/PartnerHIEHTTPSService/HIEServicePort/"
                      "PartnerHIEHTTPSService.wsdl")
                   AS("wsa", WSA, "ReplyTo", TAG("wsa:Address", WSA "/anonymous")),
                   IN("http://ACS.HIE.ServiceContracts/2009/10", "SendHIEMessage",
                      TAG("EMRSystemOID", "AART") TAG("PartnerLocationID", "{P}")
                      TAG("LocationNPI", "{U}") TAG("BusinessName", "{F}")
                      TAG("MessageSystem", "HL7") TAG("MessageType", "{T}") TAG("Message", "{M}"))},
        .encoding = ENCODING_BASE64, .reply_element = "SendHIEMessageResult",
        .decoding = DECODING_BASE64),
    ROW("MA SOAP", .submit = MA_SUBMIT(NULL), .encoding = ENCODING_BASE64,
        .reply_element = "return", .decoding = DECODING_BASE64),
    ROW("MA SOAP 2020", .submit = MA_SUBMIT(CDC_ACTION), .encoding = ENCODING_CDATA,
        .reply_element = "return"),
    ROW("MO SOAP",
        .submit = {NULL,
                   IN(MO, "HL7SoapHeader",
                      TAG("USERID", "{U}") TAG("PASSWORD1", "{P}") TAG("PASSWORD2", "{O}")
                      TAG("FACILITYID", "{F}") TAG("MESSAGEDATA", "{M}")),
                   IN(MO, MO_OPERATION, "")},
        .encoding = ENCODING_XML_RAW_CR, .reply_element = MO_OPERATION "Result"),
    LAX("ND SOAP", .version = SOAP_11,
        .submit = {ND "submitSingleMessage", NULL,
                   IN(ND, "submitSingleMessage", LOGIN CDC_MESSAGE)},
        .encoding = ENCODING_CDATA, .reply_element = "", /* not known */
        .test = TEST(ND "connectivityTest", NULL, IN(ND, "connectivityTest", ECHO_BACK))),
    ROW("NJ SOAP", .submit = {NULL, NULL, NJ_BODY("put", "Put")},
        .query_body = NJ_BODY("get", "Get"),
        .encoding = ENCODING_XML_RAW_CR, .reply_element = "ResponseHL7Message"),
    ROW("NM SOAP", .submit = CDC_SUBMIT, .reply_element = "return", .test = CDC_TEST),
    LAX("OR ALERT SOAP", OREGON),
    LAX("OR SOAP", OREGON),
    LAX("SC SOAP", .version = SOAP_11,
        .submit = {SC "IMessageService/SubmitSingleMessage", NULL,
                   IN(SC, "SubmitSingleMessage", LOGIN CDC_MESSAGE)},
        .encoding = ENCODING_XML_RAW_CR, .reply_element = "SubmitSingleMessageResult",
        .test = TEST(SC "IMessageService/ConnectivityTest", NULL,
                     IN(SC, "ConnectivityTest", ECHO_BACK))),
    LAX("WI SOAP", .submit = CDC_SUBMIT, .encoding = ENCODING_XML_RAW_CR,
        .reply_element = "return", .test = CDC_TEST),
};
/* clang-format on */

const size_t soap_transport_count = G_N_ELEMENTS(soap_transports);
