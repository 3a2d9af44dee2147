// A matrix product with a fused ReLU, through the C API, on the best device present.
#include <anydnn/anydnn.h>
#include <stdio.h>
#include <stdlib.h>

static void check(anydnn_status_t status) {
  if (status == anydnn_success) return;
  fprintf(stderr, "%s: %s\n", anydnn_status2str(status), anydnn_last_error());
  exit(1);
}

int main(void) {
  anydnn_engine_t engine;
  anydnn_stream_t stream;
  check(anydnn_engine_create(&engine, anydnn_any_engine, 0));
  check(anydnn_stream_create(&stream, engine, anydnn_stream_default_flags));

  const anydnn_dims_t sizes = {2, 2};
  anydnn_memory_desc_t square;
  check(anydnn_memory_desc_create_with_tag(&square, 2, sizes, anydnn_f32, anydnn_ab));

  anydnn_post_ops_t ops;
  anydnn_primitive_attr_t attr;
  check(anydnn_post_ops_create(&ops));
  check(anydnn_post_ops_append_eltwise(ops, anydnn_eltwise_relu, 0, 0));
  check(anydnn_primitive_attr_create(&attr));
  check(anydnn_primitive_attr_set_post_ops(attr, ops));

  anydnn_primitive_desc_t descriptor;
  anydnn_primitive_t product;
  check(anydnn_matmul_primitive_desc_create(&descriptor, engine, square, square, NULL, square, attr));
  check(anydnn_primitive_create(&product, descriptor));

  float values[3][4] = {{1, 2, 3, 4}, {1, -1, 1, 0}};
  anydnn_exec_arg_t args[3] = {{ANYDNN_ARG_SRC, NULL}, {ANYDNN_ARG_WEIGHTS, NULL}, {ANYDNN_ARG_DST, NULL}};
  for (int i = 0; i < 3; ++i) {
    check(anydnn_memory_create(&args[i].memory, square, engine, ANYDNN_MEMORY_ALLOCATE));  // NOLINT(*-int-to-ptr)
    check(anydnn_memory_copy_from_host(stream, args[i].memory, values[i], 4, anydnn_f32));
  }
  check(anydnn_primitive_execute(product, stream, 3, args));
  check(anydnn_memory_copy_to_host(stream, args[2].memory, values[2], 4, anydnn_f32));
  printf("the product is %g %g %g %g\n", values[2][0], values[2][1], values[2][2], values[2][3]);

  for (int i = 0; i < 3; ++i) check(anydnn_memory_destroy(args[i].memory));
  check(anydnn_primitive_destroy(product));
  check(anydnn_primitive_desc_destroy(descriptor));
  check(anydnn_primitive_attr_destroy(attr));
  check(anydnn_post_ops_destroy(ops));
  check(anydnn_memory_desc_destroy(square));
  check(anydnn_stream_destroy(stream));
  check(anydnn_engine_destroy(engine));
  return 0;
}
