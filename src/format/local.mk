libsmm_a_SOURCES += \
	%D%/charset.c %D%/charset.h \
	%D%/cutting.c %D%/cutting.h \
	%D%/edifact.c %D%/edifact.h \
	%D%/edifact_charset.c \
	%D%/edifact_format.c %D%/edifact_format.h \
	%D%/edifact_reader.c \
	%D%/edifact_survey.c \
	%D%/edifact_xml.c \
	%D%/file_format.c %D%/file_format.h \
	%D%/format.h %D%/formats.c \
	%D%/gathering.c %D%/gathering.h \
	%D%/hl7.c %D%/hl7.h \
	%D%/hl7_charset.c \
	%D%/hl7_fields.c \
	%D%/hl7_format.h \
	%D%/hl7_labels.c \
	%D%/hl7_lines.c %D%/hl7_lines.h \
	%D%/hl7_path.c %D%/hl7_path.h \
	%D%/hl7_reader.c \
	%D%/hl7_rejected.c \
	%D%/hl7_survey.c \
	%D%/hl7_xml.c %D%/hl7_xml.h \
	%D%/input.c %D%/input.h \
	%D%/json_scan.c %D%/json_scan.h \
	%D%/jsonl_format.c %D%/jsonl_format.h \
	%D%/message.c \
	%D%/notation.c %D%/notation.h \
	%D%/outcome.c %D%/outcome.h \
	%D%/segment_from_xml.c %D%/segment_to_xml.c %D%/segment_xml.h \
	%D%/xml_cut.c %D%/xml_cut.h \
	%D%/xml_format.c %D%/xml_format.h \
	%D%/xml_parse.c %D%/xml_parse.h \
	%D%/xml_path.c \
	%D%/xml_reader.c

tests_unit_tests_SOURCES += \
	tests/unit/test_format_support.c tests/unit/test_format_support.h \
	tests/unit/test_formats.c \
	tests/unit/test_xml_format.c \
	tests/unit/test_edifact.c \
	tests/unit/test_forms.c \
	tests/unit/test_hl7.c \
	tests/unit/test_hl7_charset.c \
	tests/unit/test_hl7_properties.c \
	tests/unit/test_hl7_reader.c \
	tests/unit/test_hl7_support.c tests/unit/test_hl7_support.h \
	tests/unit/test_hl7_survey.c
