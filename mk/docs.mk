# The pages that are made from declarations. A test checks that they are current.

.PHONY: docs
docs: $(BUILD)/clusteran
	$< recipes --markdown >docs/recipes.md
	$< schema --markdown >docs/schema.md
	scripts/advisor-docs.py
