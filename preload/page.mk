# The web page of a report. The library and the command link the same object, which holds what goes
# before the report and what goes after it.
PACKAGES += coreutils sed

PAGE_SOURCE = preload/report/page
PAGE_BUILD = $(BUILD)/page
PAGE_OBJECT = $(BUILD)/library/$(PAGE_SOURCE)/template.S.o
PAGE_SCRIPTS = $(filter-out %/main.js,$(sort $(wildcard $(PAGE_SOURCE)/*.js))) $(PAGE_SOURCE)/main.js

# The page's content security policy admits its own script and style by their digests. Each starts
# with the line break after its tag.
page_digest = $$({ echo; cat $(1); } | sha256sum | head -c 64 | tr a-f A-F | basenc -d --base16 | base64)

$(PAGE_BUILD)/page.js: $(PAGE_SCRIPTS)
	@mkdir -p $(@D)
	{ echo '"use strict";'; cat $^; } > $@

$(PAGE_BUILD)/page.html: $(PAGE_SOURCE)/page.html $(PAGE_SOURCE)/page.css $(PAGE_BUILD)/page.js
	sed -e "s|@STYLE_DIGEST@|$(call page_digest,$(word 2,$^))|" -e '/^@STYLE@$$/{r $(word 2,$^)' -e 'd}' \
		-e "s|@SCRIPT_DIGEST@|$(call page_digest,$(word 3,$^))|" -e '/^@SCRIPT@$$/{r $(word 3,$^)' -e 'd}' \
		$< > $@

$(PAGE_BUILD)/head.html: $(PAGE_BUILD)/page.html
	sed '/^@REPORT@$$/,$$d' $< > $@

$(PAGE_BUILD)/tail.html: $(PAGE_BUILD)/page.html
	sed '1,/^@REPORT@$$/d' $< > $@

$(PAGE_OBJECT): $(PAGE_BUILD)/head.html $(PAGE_BUILD)/tail.html
$(PAGE_OBJECT): private PROJECT_CFLAGS += -Wa,-I$(PAGE_BUILD)

$(BUILD)/dustpan $(BUILD)/tests/cli/units: $(PAGE_OBJECT)
