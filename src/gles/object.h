/* The buffer or the texture that holds a device tensor. The caller has entered the device. */
#pragma once

#include "gles/device.h"

typedef struct {
    GLuint name;
    bool is_ours;  /* to delete */
    int64_t shift; /* from the device tensor's addresses to offsets in a buffer; a multiple of
                      SKEW_PERIOD */
} Object;

/* The device tensor of a caller's tensor on the device. */
bool device_tensor_for_caller(DeviceTensor *device_tensor, Home home, const Layout *layout,
                              const Limits *limits, const char *who, rst_error *error);

/* An empty device tensor gets none. */
bool object_new(Object *object, rst_gles *gles, const DeviceTensor *device_tensor,
                rst_error *error);

/* A caller's, after checking that it holds the device tensor. */
bool object_adopt(Object *object, rst_gles *gles, const DeviceTensor *device_tensor,
                  const Layout *layout, const rst_tensor *tensor, const char *who,
                  rst_error *error);

/* Deletes it if it is ours. */
void object_drop(Object *object, const Gl *gl, const DeviceTensor *device_tensor);

/* These move all the bytes that the device tensor's tensor spans. A download is not to be trusted
 * until device_leave has succeeded. */
bool object_upload(rst_gles *gles, Object object, const DeviceTensor *device_tensor,
                   const uint8_t *bytes, rst_error *error);
bool object_download(rst_gles *gles, Object object, const DeviceTensor *device_tensor,
                     uint8_t *bytes, rst_error *error);

/* The device tensors differ at most in their skew. */
void object_copy(rst_gles *gles, Object dst, const DeviceTensor *dst_tensor, Object src,
                 const DeviceTensor *src_tensor);

/* Binds a texture to a unit, and leaves that active. Returns its target. */
GLenum texture_bind(rst_gles *gles, int unit, GLuint name, const Grid *grid);

/* Makes a layer of a texture what is drawn to and read from. */
void texture_attach(const Gl *gl, GLuint name, const Grid *grid, int64_t layer);

GLenum texture_format(const Grid *grid);
bool texture_upload(rst_gles *gles, GLuint name, const Grid *grid, const uint8_t *bytes,
                    rst_error *error);
bool texture_download(rst_gles *gles, GLuint name, const Grid *grid, uint8_t *bytes,
                      rst_error *error);
