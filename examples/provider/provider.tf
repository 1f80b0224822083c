terraform {
  required_providers {
    crusoe = { source = "terraform.local/cmk/crusoe" }
  }
}

# With no arguments, the simulator runs in .crusoe-sim/ of the working directory.
provider "crusoe" {}
