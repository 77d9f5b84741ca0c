# A first run: on a simulated job with one slow device, or on your profiles with DATA=DIR.

DEMO := $(BUILD)/demo
DEMO_JOB = --tp 2 --pp 2 --dp 4 --steps 6 --clock_skew_us 2000 --fault slow_compute:11:1.3
export DATA

.PHONY: demo
demo: $(BUILD)/clusteran $(if $(DATA),,$(BUILD)/clusteran-sim)
ifeq ($(DATA),)
	@rm -rf $(DEMO)/job
	@$(BUILD)/clusteran-sim -o $(DEMO)/job $(DEMO_JOB)
	@printf 'The planted fault: kernels on rank 11 take 30%% longer.\n\n'
endif
	@$(BUILD)/clusteran -m all,diagnose -d "$${DATA:-$(DEMO)/job}" -o $(DEMO) \
	    --export_type db,xlsx,html
