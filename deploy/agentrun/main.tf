# A browser template on Alibaba Cloud AgentRun, and a RAM user that may only rent sandboxes.
terraform {
  required_providers {
    alicloud = { source = "aliyun/alicloud", version = "~> 1.250" }
  }
}

variable "region" {
  type    = string
  default = "cn-hangzhou"
}

variable "name" {
  type    = string
  default = "bridle"
}

provider "alicloud" {
  region = var.region
}

data "alicloud_account" "current" {}

# The template is made through Resource Orchestration Service, which has a type for it.
resource "alicloud_ros_stack" "template" {
  stack_name = var.name
  template_body = jsonencode({
    ROSTemplateFormatVersion = "2015-09-01"
    Resources = {
      Browser = {
        Type = "ALIYUN::AgentRun::Template"
        Properties = {
          TemplateName                = var.name
          TemplateType                = "Browser"
          Cpu                         = 2
          Memory                      = 4096
          DiskSize                    = 10240
          SandboxIdleTimeoutInSeconds = 600
          NetworkConfiguration        = { NetworkMode = "PUBLIC" }
        }
      }
    }
  })
}

# Make its access key in the console, so that the key is not in Terraform's state.
resource "alicloud_ram_user" "bridle" {
  name = var.name
}

resource "alicloud_ram_policy" "sandboxes" {
  policy_name = "${var.name}-sandboxes"
  policy_document = jsonencode({
    Version = "1"
    Statement = [{
      Effect   = "Allow"
      Action   = ["agentrun:CreateSandbox", "agentrun:GetSandbox", "agentrun:InvokeSandbox", "agentrun:DeleteSandbox"]
      Resource = "*"
    }]
  })
}

resource "alicloud_ram_user_policy_attachment" "sandboxes" {
  user_name   = alicloud_ram_user.bridle.name
  policy_name = alicloud_ram_policy.sandboxes.policy_name
  policy_type = "Custom"
}

output "environment" {
  value = <<-EOT
    BRIDLE_SANDBOX=agentrun
    BRIDLE_SANDBOX_TEMPLATE=${var.name}
    AGENTRUN_ACCOUNT_ID=${data.alicloud_account.current.id}
    AGENTRUN_REGION=${var.region}
  EOT
}
