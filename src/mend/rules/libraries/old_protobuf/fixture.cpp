/* As: cu cpp
   Mended: the second argument of protobuf's SetTotalBytesLimit
   Needs: protobuf
   Libraries: -lprotobuf */
#include <cuda_runtime.h>
#include <google/protobuf/io/coded_stream.h>
#include "check.h"

COMPUTE {
    const unsigned char bytes[8] = {0};
    google::protobuf::io::CodedInputStream input(bytes, sizeof bytes);
    input.SetTotalBytesLimit(6, 2);
    CHECK(input.BytesUntilTotalBytesLimit() == 6);
    input.SetTotalBytesLimit(4);
    CHECK(input.BytesUntilTotalBytesLimit() == 4);
    START();
    return VERDICT();
}
