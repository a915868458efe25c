// Identities that carry a message to a pass.

include "Base.td"

class Relay_Annotation<string name, string summary_, dag extra = (ins), string attributes = ""> :
    Relay_Operator<"annotation." # name, Opaque, "inferSameType"> {
  let summary = summary_;
  let description = "The result is the operand, which may be of any type.";
  let arguments = !con((ins AnyType:$data), extra);
  let example = "%x " # attributes # " : (tensor<4xf32>) -> tensor<4xf32>";
}

def Relay_CompilerBeginOp :
    Relay_Annotation<"compiler_begin", "Marks an input of a region that `compiler` is to run",
                     (ins StrAttr:$compiler), "{compiler = \"cudnn\"}">;
def Relay_CompilerEndOp :
    Relay_Annotation<"compiler_end", "Marks an output of a region that `compiler` is to run",
                     (ins StrAttr:$compiler), "{compiler = \"cudnn\"}">;
def Relay_StopFusionOp : Relay_Annotation<"stop_fusion", "A barrier to fusion">;
def Relay_CheckpointOp :
    Relay_Annotation<"checkpoint", "Asks a gradient to compute a value again rather than keep it">;
def Relay_CastHintOp :
    Relay_Annotation<"cast_hint", "Asks quantization to store a value as `dtype`",
                     (ins StrAttr:$dtype), "{dtype = \"int8\"}">;

class Relay_Placement<string mnemonic, string summary_, dag extra, string attributes> :
    Relay_Operator<mnemonic, Opaque, "inferSameType"> {
  let summary = summary_;
  let description = [{
    The result is the operand, which may be of any type. A program runs on the one device that it
    is compiled for, so nothing moves.
  }];
  let arguments = !con((ins AnyType:$data), extra);
  let example = "%x " # attributes # " : (tensor<4xf32>) -> tensor<4xf32>";
}

def Relay_OnDeviceOp : Relay_Placement<"on_device", "Marks the device that is to hold a value",
    (ins StrAttr:$virtual_device, Relay_Bool<"false">:$constrain_result,
         Relay_Bool<"true">:$constrain_body),
    "{virtual_device = \"cpu:0\"}">;
def Relay_DeviceCopyOp : Relay_Placement<"device_copy", "Marks a move between two devices",
    (ins StrAttr:$src_virtual_device, StrAttr:$dst_virtual_device),
    "{src_virtual_device = \"cpu:0\", dst_virtual_device = \"cuda:0\"}">;
