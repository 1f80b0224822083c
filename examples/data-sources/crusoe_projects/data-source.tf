data "crusoe_projects" "all" {}

output "project_ids" {
  value = { for project in data.crusoe_projects.all.projects : project.name => project.id }
}
