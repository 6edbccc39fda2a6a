/* The fixture's stand-in for NVTX 2. NVTX 3 looks only at this macro. */
#define NVTX_VERSION 2
