"""HolisticTraceAnalysis's temporal, overlap and kernel breakdowns of the traces in a directory."""
import sys

from hta.trace_analysis import TraceAnalysis

if __name__ == "__main__":
    analysis = TraceAnalysis(trace_dir=sys.argv[1], include_last_profiler_step=True)
    print(analysis.get_temporal_breakdown(visualize=False))
    print(analysis.get_comm_comp_overlap(visualize=False))
    print(analysis.get_gpu_kernel_breakdown(visualize=False)[0])
