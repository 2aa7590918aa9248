# Each target NAME is the file fuzz_NAME.c. To run one: make fuzz-NAME
FUZZ_TARGETS = config
FUZZ_TARGETS += documents
FUZZ_TARGETS += frames
FUZZ_TARGETS += edifact
FUZZ_TARGETS += hl7
FUZZ_TARGETS += ini
FUZZ_TARGETS += journal
FUZZ_TARGETS += key_store
FUZZ_TARGETS += link
if WITH_GMIME
FUZZ_TARGETS += mail
endif
FUZZ_TARGETS += mllp
if WITH_RABBITMQ
FUZZ_TARGETS += nodes
endif
FUZZ_TARGETS += reply
FUZZ_TARGETS += request
FUZZ_TARGETS += row
FUZZ_TARGETS += rules

FUZZ_SECONDS = 600
FUZZ_FLAGS =
FUZZ_CC = clang
FUZZ_CFLAGS = -std=c11 -O1 -g -fno-omit-frame-pointer -fsanitize=fuzzer,address,undefined \
	-fno-sanitize-recover=all

EXTRA_DIST += $(wildcard $(srcdir)/%D%/fuzz_*.c) %D%/fuzz.c %D%/fuzz.h %D%/run %D%/seeds.py

# libFuzzer needs clang, so all is compiled again into fuzz/, whatever configure chose.
fuzz_library_objects = $(patsubst %.c,fuzz/objects/%.o,$(filter %.c,$(libsmm_a_SOURCES)))
fuzz_own_objects = $(patsubst %,fuzz/objects/%D%/%.o,fuzz $(FUZZ_TARGETS:%=fuzz_%))
-include $(wildcard $(fuzz_library_objects:.o=.d) $(fuzz_own_objects:.o=.d))

$(fuzz_library_objects) $(fuzz_own_objects): fuzz/objects/%.o: %.c config.h
	$(AM_V_CC)$(MKDIR_P) $(@D) && \
		$(FUZZ_CC) $(DEFS) -I. $(AM_CPPFLAGS) $(FUZZ_CFLAGS) -MMD -MP -c -o $@ $<

fuzz/libsmm.a: $(fuzz_library_objects)
	$(AM_V_AR)rm -f $@ && $(AR) crs $@ $^

$(FUZZ_TARGETS:%=fuzz/%/fuzzer): fuzz/%/fuzzer: fuzz/objects/%D%/fuzz_%.o \
		fuzz/objects/%D%/fuzz.o fuzz/libsmm.a
	$(AM_V_CCLD)$(MKDIR_P) $(@D) && $(FUZZ_CC) $(FUZZ_CFLAGS) -o $@ $^ $(DEPS_LIBS) $(LIBS)

.PHONY: fuzz fuzz-seeds clean-fuzz $(FUZZ_TARGETS:%=fuzz-%)
fuzz: $(FUZZ_TARGETS:%=fuzz-%)

fuzz-seeds:
	$(AM_V_at)python3 -B $(srcdir)/%D%/seeds.py fuzz/seeds

$(FUZZ_TARGETS:%=fuzz-%): fuzz-%: fuzz/%/fuzzer fuzz-seeds
	$(AM_V_at)$(srcdir)/%D%/run fuzz/$* fuzz/seeds -max_total_time=$(FUZZ_SECONDS) $(FUZZ_FLAGS)

EXTRA_DIST += %D%/key_store_seeds
.PHONY: fuzz-key_store-seeds
fuzz-key_store: fuzz-key_store-seeds
fuzz-key_store-seeds:
	$(AM_V_at)$(srcdir)/%D%/key_store_seeds fuzz/key_store/corpus

clean-local: clean-fuzz
clean-fuzz:
	rm -rf fuzz
