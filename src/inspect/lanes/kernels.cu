// Kernels for the tests of the PTX analysis. Each name lists the facts that its PTX must show.
#define KERNEL(name) extern "C" __global__ void name(int *lock, volatile int *out, int n)
#define LANE (threadIdx.x & 31)
#define T threadIdx.x

KERNEL(in_step_sum) {
  __shared__ volatile int cells[64];
  cells[T] = lock[T];
  if (T < 16) cells[T] += cells[T + 16], cells[T] += cells[T + 8];
  out[T] = cells[T];
}

KERNEL(in_step_loop) {
  __shared__ volatile int cells[64];
  for (int step = n; step; step /= 2) cells[T] += cells[T ^ step];
}

KERNEL(in_step_broadcast) {
  __shared__ volatile int next;
  if (T == 0) next = atomicAdd(lock, 32);
  out[T] = next;
}

KERNEL(in_step_tagged_count) {
  __shared__ volatile int bins[64];
  int bin = lock[T], tagged;
  do bins[bin] = tagged = T << 16 | (short)(bins[bin] + 1);
  while (bins[bin] != tagged);
}

KERNEL(in_step_with_a_fence) {
  __shared__ int cells[64];
  cells[T] = lock[T];
  __threadfence_block();
  out[T] = cells[n];
}

KERNEL(in_step_without_volatile) {
  __shared__ int cells[4][33];
  cells[T / 32][LANE] = lock[T];
  out[T] = cells[T / 32][LANE + 1];
}

KERNEL(in_step_lost_sum) {
  __shared__ int cells[64];
  cells[T] = lock[T];
  __syncthreads();
  if (T < 8) cells[T] += cells[T + 8], cells[T] += cells[T + 4], cells[T] += cells[T + 2];
  __syncthreads();
  *out = cells[n];
}

KERNEL(with_barriers_in_a_sum) {
  __shared__ int cells[64];
  cells[T] = lock[T];
  for (int step = 32; step; step /= 2) {
    __syncthreads();
    if (T < step) cells[T] += cells[T + step];
  }
  if (T == 0) *out = cells[0];
}

KERNEL(with_a_thread_for_five_cells) {
  __shared__ int cells[64];
  cells[T] = lock[T];
  __syncthreads();
  if (T % 5 == 0) cells[T] += cells[T + 1] + cells[T + 2] + cells[T + 3] + cells[T + 4];
  __syncthreads();
  *out = cells[n];
}

KERNEL(in_step_in_global_memory) {
  out[T] += out[T + 16];
  out[T] += out[T + 8];
}

KERNEL(with_barriers) {
  __shared__ volatile int cells[64];
  cells[T] = 0;
  for (int i = 0; i < n; i++) cells[T] += lock[i];
  __syncthreads();
  out[T] = cells[T + 1];
}

KERNEL(with_syncwarp) {
  __shared__ volatile int cells[64];
  cells[T] = lock[T];
  __syncwarp();
  int sum = cells[T] + cells[T + 1];
  __syncwarp();
  cells[T] = sum;
  if (T == 0) *out = cells[0];
}

KERNEL(with_a_row_for_each_thread) {
  __shared__ int cells[64][4];
  cells[T][0] = n;
  out[T] = cells[T][1] + cells[T][n];
}

KERNEL(waiting_for_a_lock) {
  for (int i = 0; i < n; i++) {
    while (atomicCAS(lock, 0, 1)) {}
    *out += 1;
    __threadfence();
    atomicExch(lock, 0);
  }
}

KERNEL(waiting_for_a_shared_lock) {
  __shared__ int mutex;
  __shared__ volatile int count;
  for (int i = 0; i < n; i++) {
    while (atomicExch(&mutex, 1)) __nanosleep(10);
    count += 1;
    __threadfence_block();
    atomicExch(&mutex, 0);
  }
}

KERNEL(waiting_for_a_turn) {
  __shared__ volatile int turn;
  while (turn != T) {}
  turn = T + 1;
}

KERNEL(lock_of_its_time) {
  bool is_mine;
  do {
    is_mine = atomicCAS(lock, 0, 1) == 0;
    if (is_mine) *out += 1, __threadfence();
    if (is_mine) *lock = 0;
  } while (!is_mine);
}

KERNEL(lock_for_one_lane) {
  if (LANE != 0 || n == 0) return;
  while (atomicCAS(lock, 0, 1)) {}
  *out += 1;
  atomicExch(lock, 0);
}

KERNEL(compare_and_swap) {
  int seen = *out, assumed;
  do assumed = seen, seen = atomicCAS(lock, assumed, assumed * n);
  while (seen != assumed);
}

KERNEL(hash_insert) {
  for (int at = n; atomicCAS(lock + at, 0, T + 1); at++) {}
}

KERNEL(idle_kernel) {}

KERNEL(idle_trap) { asm("trap;"); }
