/* Buffers and textures. GpuApi describes the first six functions. */
#pragma once

#include "gles/device.h"

bool object_make(Gpu *gpu, DeviceObject *object, const DeviceTensor *tensor, rst_error *error);
bool object_adopt(Gpu *gpu, DeviceObject *object, const DeviceTensor *tensor, const Layout *layout,
                  const rst_tensor *given, const char *who, rst_error *error);
void object_drop(Gpu *gpu, DeviceObject *object, const DeviceTensor *tensor);
bool object_upload(Gpu *gpu, DeviceObject object, const DeviceTensor *tensor, const uint8_t *bytes,
                   rst_error *error);
bool object_download(Gpu *gpu, DeviceObject object, const DeviceTensor *tensor, uint8_t *bytes,
                     rst_error *error);
void object_copy(Gpu *gpu, DeviceObject dst, const DeviceTensor *dst_tensor, DeviceObject src,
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
