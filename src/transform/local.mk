libsmm_a_SOURCES += \
	%D%/actions.h \
	%D%/apply.c %D%/apply.h \
	%D%/assign.c \
	%D%/commands.c %D%/commands.h \
	%D%/condition.c %D%/condition.h \
	%D%/doses.c %D%/doses.h \
	%D%/editor.c %D%/editor.h \
	%D%/filter.c %D%/filter.h \
	%D%/insert.c \
	%D%/leash.c %D%/leash.h \
	%D%/outgoing.c %D%/outgoing.h \
	%D%/place.c %D%/place.h \
	%D%/plan.c %D%/plan.h \
	%D%/question.c %D%/question.h \
	%D%/remove.c \
	%D%/result.c %D%/result.h \
	%D%/routes.c %D%/routes.h \
	%D%/rule.h \
	%D%/rules.c %D%/rules.h \
	%D%/sandbox.c %D%/sandbox.h \
	%D%/schemas.c %D%/schemas.h \
	%D%/stylesheet.c %D%/stylesheet.h \
	%D%/syntax.c %D%/syntax.h \
	%D%/tidy.c \
	%D%/treatment.h \
	%D%/value.c %D%/value.h

tests_unit_tests_SOURCES += tests/unit/test_routes.c
