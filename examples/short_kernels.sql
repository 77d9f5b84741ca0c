-- Kernels under 10 us, which cost more to launch than to run
CREATE TABLE ShortKernels AS
SELECT op_type, count(*) AS calls, sum(end_ns - start_ns) / 1e3 AS total_us
FROM kernel
WHERE kind = 'compute' AND end_ns - start_ns < 10000
GROUP BY op_type
ORDER BY calls DESC;
