libsmm_a_SOURCES += \
	%D%/commands.c %D%/commands.h \
	%D%/path.c %D%/path.h \
	%D%/plan.c %D%/plan.h \
	%D%/rule.h \
	%D%/rules.c %D%/rules.h \
	%D%/syntax.c %D%/syntax.h \
	%D%/value.c %D%/value.h
