// The checks for one type of value. main.cu reads this four times.
Value value_of(Number number) {
  Real parts[2] = {(Real)number.real(), (Real)number.imag()};
  Value value;
  return memcpy(&value, parts, sizeof value), value;
}
Number number_of(Value value) {
  Real parts[2] = {0, 0};
  return memcpy(parts, &value, sizeof value), Number(parts[0], parts[1]);
}
Value *scalar(Number number) { return scalars_on_gpu ?
        upload(std::vector<Value>(1, value_of(number))) : new Value(value_of(number)); }

// A dense matrix on the GPU, with a gap after each column that must stay as it is.
struct Block {
  int m, n, ld;
  Value *at;
  Block(Dense A) : m(A.m), n(A.n), ld(A.m + 3) {
    std::vector<Value> cells(ld * n, value_of(99));
    EACH(A) cells[i + j * ld] = value_of(A.at(i, j));
    at = upload(cells);
  }
  operator Dense() {
    Dense A(m, n);
    std::vector<Value> cells = download(at, ld * n);
    EACH(A) A.at(i, j) = number_of(cells[i + j * ld]);
    for (int j = 0; j < n; j++) judge("gaps", number_of(cells[m + j * ld]) == 99.0);
    return A;
  }
};

struct Csr {
  int m, n, nnz, *rows, *columns;
  Value *values;
  Csr(int m, int n) : m(m), n(n), nnz(0), rows(integers(m + 1)), columns(integers(m * n)),
          values(Block(some(m, n)).at) {}
  Csr(Dense A, int from = base) : m(A.m), n(A.n) {
    std::vector<int> starts(m + 1, from), places;
    std::vector<Value> entries;
    EACH(A) {
      if (A.at(i, j) != 0.0) places.push_back(j + from), entries.push_back(value_of(A.at(i, j)));
      starts[i + 1] = places.size() + from;
    }
    nnz = places.size(), rows = upload(starts), columns = upload(places), values = upload(entries);
  }
  // Empty if the arrays are not those of a sorted matrix.
  operator Dense() {
    Dense A(m, n);
    std::vector<int> starts = download(rows, m + 1);
    nnz = starts[m] - base;
    if (starts[0] != base || nnz < 0 || nnz > m * n) return Dense(0, 0);
    std::vector<int> places = download(columns, nnz);
    std::vector<Value> entries = download(values, nnz);
    for (int i = 0; i < m; i++)
      for (int k = starts[i] - base, last = -1; k < starts[i + 1] - base; last = places[k++] - base) {
        if (k < 0 || k >= nnz || places[k] - base <= last || places[k] - base >= n) return Dense(0, 0);
        A.at(i, places[k] - base) = number_of(entries[k]);
      }
    return A;
  }
};
#define CSR(A) (A).values, (A).rows, (A).columns
#define CSC(A) (A).values, (A).columns, (A).rows
#define PATTERN(A) (A).nnz, (A).rows, (A).columns

void products(Dense whole, Csr A, cusparseMatDescr_t stored, int nnz, const char *name) {
  for (int k = 0; k < 3; k++) {
    cusparseOperation_t o = OPERATIONS[k];
    Number a = some_number(), b = some_number();
    Dense M = op(o, whole), x = some(M.n, 1), y = some(M.m, 1), B = some(M.n, 5), C = some(M.m, 5);
    Block y1(y), y2(Number(NAN) * y), C1(C), B1(B);
    CALL(csrmv, o, A.m, A.n, nnz, scalar(a), stored, CSR(A), Block(x).at, scalar(b), y1.at);
    same(name, y1, a * (M * x) + b * y);
    CALL(csrmv_mp, o, A.m, A.n, nnz, scalar(a), stored, CSR(A), Block(x).at, scalar(0), y2.at);
    same(name, y2, a * (M * x));
    CALL(csrmm, o, A.m, 5, A.n, nnz, scalar(a), stored, CSR(A), B1.at, B1.ld, scalar(b), C1.at, C1.ld);
    same("csrmm", C1, a * (M * B) + b * C);
    for (int l = 0; l < (o == AS_IS ? 3 : 1); l++) {
      Block B2(op(OPERATIONS[l], B)), C2(C);
      CALL(csrmm2, o, OPERATIONS[l], A.m, 5, A.n, nnz, scalar(a), stored, CSR(A), B2.at, B2.ld, scalar(b), C2.at,
              C2.ld);
      same("csrmm2", C2, a * (M * B) + b * C);
    }
  }
}

void all_products() {
  Dense M = some(37, 23, 30), lower(M.m - 5, M.n);
  Csr A(M), part = A;
  products(M, A, form(), A.nnz, "csrmv");
  products(M, A, form(), 9, "csrmv with a wrong nnz");
  products(Dense(7, 5), Dense(7, 5), form(), 0, "csrmv with no entries");
  EACH(lower) lower.at(i, j) = M.at(i + 5, j);
  part.m -= 5, part.rows += 5;
  products(lower, part, form(), Csr(lower).nnz, "csrmv of some rows");
  for (int k = 0; k < 4; k++) {
    Dense half = some(19, 19, 25), whole = half + op(k / 2 ? ADJOINT : TURNED, half);
    Csr stored(triangle(whole, k % 2));
    products(whole, stored, form(k / 2 ? CUSPARSE_MATRIX_TYPE_HERMITIAN : CUSPARSE_MATRIX_TYPE_SYMMETRIC, k % 2),
            stored.nnz, "symmetric csrmv");
    // This matrix has one full row and column among short ones.
    Dense arrow(150, 150);
    EACH(arrow) if (i % 7 != 3 && (i == 70 || i == j || i == j + 2)) arrow.at(i, j) = some_number();
    whole = arrow + op(k / 2 ? ADJOINT : TURNED, arrow), stored = Csr(k % 2 ? triangle(whole, true) : whole);
    products(whole, stored, form(k / 2 ? CUSPARSE_MATRIX_TYPE_HERMITIAN : CUSPARSE_MATRIX_TYPE_SYMMETRIC, k % 2),
            stored.nnz, "symmetric csrmv with a long row");
  }
}

void conversions(Dense M) {
  int m = M.m, n = M.n, *counts = integers(m + n), *total = scalars_on_gpu ? integers(1) : new int;
  Csr A(M), T(op(TURNED, M)), by_rows(m, n), by_columns(n, m), turned(n, m), turned_pattern(n, m);
  Block D(M), from_rows(some(m, n)), from_columns(some(m, n));
  CALL(nnz, CUSPARSE_DIRECTION_ROW, m, n, form(), D.at, D.ld, counts, total);
  CALL(nnz, CUSPARSE_DIRECTION_COLUMN, m, n, form(), D.at, D.ld, counts + m, total);
  CALL(dense2csr, m, n, form(), D.at, D.ld, counts, CSR(by_rows)), same("dense2csr", by_rows, M);
  CALL(dense2csc, m, n, form(), D.at, D.ld, counts + m, CSC(by_columns)), same("dense2csc", by_columns, T);
  CALL(csr2dense, m, n, form(), CSR(A), from_rows.at, D.ld), same("csr2dense", from_rows, M);
  CALL(csc2dense, m, n, form(), CSC(T), from_columns.at, D.ld), same("csc2dense", from_columns, M);
  CALL(csr2csc, m, n, A.nnz, CSR(A), CSC(turned), CUSPARSE_ACTION_NUMERIC, (cusparseIndexBase_t)base),
          same("csr2csc", turned, T);
  turned_pattern.values = T.values;
  CALL(csr2csc, m, n, A.nnz, CSR(A), CSC(turned_pattern), CUSPARSE_ACTION_SYMBOLIC, (cusparseIndexBase_t)base),
          same("csr2csc", turned_pattern, T);

  cusparseHybMat_t hyb;
  MUST(cusparseCreateHybMat(&hyb));
  for (int k = 0; k < 3; k++) {
    Csr source(M), rows(m, n), columns(n, m);
    if (k == 0) CALL(csr2hyb, m, n, form(), CSR(source), hyb, 0, CUSPARSE_HYB_PARTITION_AUTO);
    if (k == 1) CALL(csc2hyb, m, n, form(), CSC(T), hyb, 2, CUSPARSE_HYB_PARTITION_USER);
    if (k == 2) CALL(dense2hyb, m, n, form(), D.at, D.ld, counts, hyb, 0, CUSPARSE_HYB_PARTITION_MAX);
    MUST(cudaMemsetAsync(source.values, 0, source.nnz * sizeof(Value), stream));
    Dense x = some(n, 1), y = some(m, 1);
    Block result(y), dense(some(m, n));
    CALL(hybmv, AS_IS, scalar(2), form(), hyb, Block(x).at, scalar(3), result.at),
            same("hybmv", result, Number(2) * (M * x) + Number(3) * y);
    CALL(hyb2csr, form(), hyb, CSR(rows)), same("hyb2csr", rows, M);
    CALL(hyb2csc, form(), hyb, CSC(columns)), same("hyb2csc", columns, T);
    CALL(hyb2dense, form(), hyb, dense.at, dense.ld), same("hyb2dense", dense, M);
  }
  MUST(cusparseDestroyHybMat(hyb));
}

void vectors() {
  Dense y = some(9, 1), picked(2, 1), spread(9, 1);
  std::vector<int> places(2, base + 2);
  places[1] = base + 8, spread.at(2, 0) = picked.at(0, 0) = y.at(2, 0), spread.at(8, 0) = picked.at(1, 0) = y.at(8, 0);
  Block gathered(Dense(2, 1)), scattered(Dense(9, 1));
  CALL(gthr, 2, Block(y).at, gathered.at, upload(places), (cusparseIndexBase_t)base), same("gthr", gathered, picked);
  CALL(sctr, 2, gathered.at, upload(places), scattered.at, (cusparseIndexBase_t)base), same("sctr", scattered, spread);
}

void tridiagonal(int m) {
  Dense M = dominant(m, 100), X = some(m, 2), below(m, 2), on(m, 2), above(m, 2);
  EACH(M) if (abs(i - j) > 1) M.at(i, j) = 0;
  EACH(on) on.at(i, j) = M.at(i, i), below.at(i, j) = i ? M.at(i, i - 1) : 0, above.at(i, j) = i + 1 < m ?
          M.at(i, i + 1) : 0;
  Block dl(below), d(on), du(above), B1(M * X), B2(M * X), B3(M * X);
  CALL(gtsv, m, 2, dl.at, d.at, du.at, B1.at, B1.ld), same("gtsv", B1, X);
  CALL(gtsv_nopivot, m, 2, dl.at, d.at, du.at, B2.at, B2.ld), same("gtsv_nopivot", B2, X);
  CALL(gtsvStridedBatch, m, dl.at, d.at, du.at, B3.at, 2, B3.ld), same("gtsvStridedBatch", B3, X);
}

void solves(cusparseOperation_t o, bool upper, bool unit) {
  const int m = 21;
  const cusparseSolvePolicy_t policy = unit ? CUSPARSE_SOLVE_POLICY_NO_LEVEL : CUSPARSE_SOLVE_POLICY_USE_LEVEL;
  Dense M = Number(1. / 64) * dominant(m, 30), X = some(m, 3), x = some(m, 1), T = op(o, triangle(M, upper, unit));
  // The values change after the analysis, and again after the first solve.
  Csr A(M), other(Number(5) * M);
  cusparseMatDescr_t part = form(CUSPARSE_MATRIX_TYPE_TRIANGULAR, upper, unit),
          general = form(CUSPARSE_MATRIX_TYPE_GENERAL, upper, unit);
  Block f(T * x), F(T * X), x1(some(m, 1)), x2(some(m, 1)), x3(some(m, 1)), x4(T * x), X1(some(m, 3)), X2(T * X),
          X3(op(TURNED, T * X));
  cusparseSolveAnalysisInfo_t info;
  cusparseHybMat_t hyb;
  MUST(cusparseCreateSolveAnalysisInfo(&info));
  MUST(cusparseCreateHybMat(&hyb));
  CALL(csrsv_analysis, o, m, A.nnz, part, other.values, A.rows, A.columns, info);
  CALL(csrsv_solve, o, m, scalar(1), part, other.values, A.rows, A.columns, info, f.at, x1.at);
  CALL(csrsv_solve, o, m, scalar(2), part, CSR(A), info, f.at, x1.at), same("csrsv_solve", x1, Number(2) * x);
  CALL(csrsv_solve, o, m, scalar(1), part, CSR(A), info, x4.at, x4.at), same("csrsv_solve in place", x4, x);
  CALL(csrsm_analysis, o, m, A.nnz, general, CSR(A), info);
  CALL(csrsm_solve, o, m, 3, scalar(2), general, CSR(A), info, F.at, F.ld, X1.at, X1.ld),
          same("csrsm_solve", X1, Number(2) * X);
  CALL(csr2hyb, m, m, form(), CSR(A), hyb, 0, CUSPARSE_HYB_PARTITION_MAX);
  CALL(hybsv_analysis, o, part, hyb, info);
  CALL(hybsv_solve, o, scalar(2), part, hyb, info, f.at, x2.at), same("hybsv_solve", x2, Number(2) * x);
  MUST(cusparseDestroySolveAnalysisInfo(info));
  MUST(cusparseDestroyHybMat(hyb));

  csrsv2Info_t second;
  int bytes = 0, pivot = 0;
  size_t wide = 0;
  void *buffer;
  MUST(cusparseCreateCsrsv2Info(&second));
  CALL(csrsv2_bufferSize, o, m, A.nnz, general, CSR(A), second, &bytes);
  CALL(csrsv2_bufferSizeExt, o, m, A.nnz, general, CSR(A), second, &wide), judge("csrsv2_bufferSizeExt",
          wide == (size_t)bytes);
  MUST(cudaMalloc(&buffer, bytes));
  CALL(csrsv2_analysis, o, m, A.nnz, general, other.values, A.rows, A.columns, second, policy, buffer);
  CALL(csrsv2_solve, o, m, A.nnz, scalar(2), general, CSR(A), second, f.at, x3.at, policy, buffer),
          same("csrsv2_solve", x3, Number(2) * x);
  if (!scalars_on_gpu && !unit) {
    MUST(cudaMemsetAsync(other.values, 0, A.nnz * sizeof(Value), stream));
    CALL(csrsv2_solve, o, m, A.nnz, scalar(2), general, other.values, A.rows, A.columns, second, f.at, x3.at,
            policy, buffer);
    judge("csrsv2_zeroPivot", cusparseXcsrsv2_zeroPivot(handle, second, &pivot) == CUSPARSE_STATUS_ZERO_PIVOT &&
            pivot == base);
  }
  MUST(cusparseDestroyCsrsv2Info(second));
  MUST(cudaFree(buffer));

  for (int k = 0; k < 2; k++) {
    csrsm2Info_t several;
    Block &B = k ? X3 : X2;
    MUST(cusparseCreateCsrsm2Info(&several));
#define SYSTEM 0, o, OPERATIONS[k], m, 3, A.nnz, scalar(2), general, CSR(A), B.at, B.ld, several, policy
    CALL(csrsm2_bufferSizeExt, SYSTEM, &wide);
    MUST(cudaMalloc(&buffer, wide));
    CALL(csrsm2_analysis, SYSTEM, buffer);
    CALL(csrsm2_solve, SYSTEM, buffer), same("csrsm2_solve", B, op(OPERATIONS[k], Number(2) * X));
    if (!scalars_on_gpu) judge("csrsm2_zeroPivot", !cusparseXcsrsm2_zeroPivot(handle, several, &pivot) && pivot == -1);
    MUST(cusparseDestroyCsrsm2Info(several));
    MUST(cudaFree(buffer));
  }
}

// The product of incomplete factors equals the matrix wherever that has an entry.
void factorisations() {
  Dense M = dominant(21, 30), H = triangle(M, false) + op(ADJOINT, triangle(M, false));
  Csr A(M);
  cusparseSolveAnalysisInfo_t info;
  MUST(cusparseCreateSolveAnalysisInfo(&info));
  CALL(csrsv_analysis, AS_IS, 21, A.nnz, form(), CSR(A), info);
  CALL(csrilu0, AS_IS, 21, form(), CSR(A), info);
  same("csrilu0", where(M, triangle(A, false, true) * triangle(A, true)), M);
  Csr turned(op(ADJOINT, M)), factors(M);
  CALL(csrsv_analysis, ADJOINT, 21, A.nnz, form(), CSR(turned), info);
  CALL(csrilu0, ADJOINT, 21, form(), CSR(turned), info);
  factors.values = turned.values, same("csrilu0 of a transpose", factors, A);
  for (int upper = 0; upper < 2; upper++) {
    Csr stored(triangle(H, upper));
    cusparseMatDescr_t half = form(is_complex ? CUSPARSE_MATRIX_TYPE_HERMITIAN : CUSPARSE_MATRIX_TYPE_SYMMETRIC, upper);
    CALL(csrsv_analysis, AS_IS, 21, stored.nnz, half, CSR(stored), info);
    CALL(csric0, AS_IS, 21, half, CSR(stored), info);
    Dense R = op(upper ? AS_IS : ADJOINT, stored);
    same("csric0", where(H, op(ADJOINT, R) * R), H);
  }
  MUST(cusparseDestroySolveAnalysisInfo(info));
}

void sums_and_products(int percent) {
  const int m = 13, n = 9, k = 11;
  Dense L = some(m, k, percent), R = some(k, n, 25), S = some(m, n, 25), U = some(m, n, percent);
  Number a = some_number(), b = some_number();
  int *total = scalars_on_gpu ? integers(1) : new int;
  cusparseMatDescr_t same_base = form(), other_base = form(CUSPARSE_MATRIX_TYPE_GENERAL, false, false, 1 - base);
  for (int i = 0; i < 9; i++) {
    cusparseOperation_t of_a = OPERATIONS[i / 3], of_b = OPERATIONS[i % 3];
    cusparseMatDescr_t form_b = i % 2 ? other_base : same_base;
    Csr A(op(of_a, L)), B(op(of_b, R), i % 2 ? 1 - base : base), C(m, n);
    MUST(cusparseXcsrgemmNnz(handle, of_a, of_b, m, n, k, same_base, PATTERN(A), form_b, PATTERN(B), same_base,
            C.rows, total));
    CALL(csrgemm, of_a, of_b, m, n, k, same_base, A.nnz, CSR(A), form_b, B.nnz, CSR(B), same_base, CSR(C));
    same("csrgemm", C, L * R), judge("csrgemmNnz", download(total, 1)[0] == C.nnz);
  }
  Csr A(L), B(R), D(S), E(U, 1 - base), sum(m, n);
  MUST(cusparseXcsrgeamNnz(handle, m, n, same_base, PATTERN(D), other_base, PATTERN(E), same_base, sum.rows, total));
  CALL(csrgeam, m, n, scalar(a), same_base, D.nnz, CSR(D), scalar(b), other_base, E.nnz, CSR(E), same_base, CSR(sum));
  same("csrgeam", sum, a * S + b * U), judge("csrgeamNnz", download(total, 1)[0] == sum.nnz);
  for (int terms = 1; terms < 4; terms++) {
    Value *alpha = terms & 1 ? scalar(a) : 0, *beta = terms & 2 ? scalar(b) : 0;
    Csr C(m, n);
    csrgemm2Info_t info;
    size_t bytes;
    MUST(cusparseCreateCsrgemm2Info(&info));
    CALL(csrgemm2_bufferSizeExt, m, n, k, alpha, same_base, PATTERN(A), same_base, PATTERN(B), beta, same_base,
            PATTERN(D), info, &bytes);
    void *buffer = integers(bytes);
    MUST(cusparseXcsrgemm2Nnz(handle, m, n, k, same_base, PATTERN(A), same_base, PATTERN(B), same_base, PATTERN(D),
            same_base, C.rows, total, info, buffer));
    CALL(csrgemm2, m, n, k, alpha, same_base, A.nnz, CSR(A), same_base, B.nnz, CSR(B), beta, same_base, D.nnz,
            CSR(D), same_base, CSR(C), info, buffer);
    same("csrgemm2", C, (alpha ? a : 0) * (L * R) + (beta ? b : 0) * S),
            judge("csrgemm2Nnz", download(total, 1)[0] == C.nnz);
    MUST(cusparseDestroyCsrgemm2Info(info));
  }
}

void check() {
  all_products();
  conversions(some(14, 9, 30)), conversions(Dense(4, 6));
  vectors();
  tridiagonal(3), tridiagonal(40);
  for (int k = 0; k < 12; k++) solves(OPERATIONS[k / 4], k & 1, k & 2);
  factorisations();
  sums_and_products(25), sums_and_products(0);
}
#undef TYPED
