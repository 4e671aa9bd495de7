; extends
; inherits: hcl
