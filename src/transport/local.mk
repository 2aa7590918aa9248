libsmm_a_SOURCES += \
	%D%/ack_type.c %D%/ack_type.h %D%/ack_type_row.h \
	%D%/acknowledgement.c %D%/acknowledgement.h \
	%D%/answer.c %D%/answer.h \
	%D%/censor.c %D%/censor.h \
	%D%/blame.c %D%/blame.h \
	%D%/courier.c %D%/courier.h \
	%D%/document_reply.c %D%/document_reply.h \
	%D%/envelope.c %D%/envelope.h \
	%D%/exchange.c %D%/exchange.h \
	%D%/field_names.c %D%/field_names.h \
	%D%/gist.c %D%/gist.h \
	%D%/http.c %D%/http.h \
	%D%/http_trouble.c %D%/http_trouble.h \
	%D%/identity.c %D%/identity.h \
	%D%/inbox.c %D%/inbox.h \
	%D%/keyring.c %D%/keyring.h %D%/keyring_jks.c %D%/keyring_pem.c %D%/keyring_pkcs12.c \
	%D%/line.c %D%/line.h \
	%D%/line_trouble.c %D%/line_trouble.h \
	%D%/mail_head.c %D%/mail_head.h \
	%D%/mail_line.c %D%/mail_line.h \
	%D%/mail_writer.c %D%/mail_writer.h \
	%D%/mllp.c %D%/mllp.h \
	%D%/mllp_frame.c %D%/mllp_frame.h \
	%D%/mllp_reply.c %D%/mllp_reply.h \
	%D%/mllp_socket.c %D%/mllp_socket.h \
	%D%/parcel.c %D%/parcel.h \
	%D%/payload.c %D%/payload.h \
	%D%/phrase.c %D%/phrase.h \
	%D%/post.c %D%/post.h \
	%D%/quote.c %D%/quote.h \
	%D%/route.c %D%/route.h \
	%D%/smtp.c %D%/smtp.h \
	%D%/soap.c %D%/soap.h \
	%D%/soap_dialects.c \
	%D%/soap_document.c %D%/soap_document.h \
	%D%/soap_fault.c %D%/soap_fault.h \
	%D%/soap_reply.c %D%/soap_reply.h \
	%D%/soap_request.c %D%/soap_request.h \
	%D%/sql.c %D%/sql.h \
	%D%/tls.c %D%/tls.h \
	%D%/transport.c %D%/transport.h \
	src/util/xml.c src/util/xml.h

tests_unit_tests_SOURCES += \
	tests/unit/test_acknowledgement.c \
	tests/unit/test_envelope.c \
	tests/unit/test_identity.c \
	tests/unit/test_mllp.c \
	tests/unit/test_quote.c \
	tests/unit/test_soap.c \
	tests/unit/test_xml.c
