package flux

import (
	"slices"
	"strings"

	"platen.dev/platen/internal/spec"
	"platen.dev/platen/internal/workload"
)

// awaitedMigrations lists the post-install Jobs that an init container waits for without
// naming them. Airflow's charts are built so: their Pods watch the database, and start
// once a hook has migrated it.
//
// The container must be named for that wait, and must share its image with the Job.
func (st *staging) awaitedMigrations(user Staged, container workload.Container) []Staged {
	name, _ := container.Fields["name"].(string)
	if user.Stage != spec.Main || !strings.Contains(name, "wait") || !speaksOfMigration(name) {
		return nil
	}
	image, _ := container.Fields["image"].(string)
	var jobs []Staged
	for _, job := range st.objects {
		if job.Object == user.Object || !migratesWith(job, image) {
			continue
		}
		if job.Stage <= user.Stage {
			// This Job ends the wait. A later one may be meant to run only after the rollout.
			return nil
		}
		if job.Hook != nil && job.Hook.PostInstall {
			jobs = append(jobs, job)
		}
	}
	return jobs
}

// migratesWith reports whether an object is a Job that runs a migration with the image.
func migratesWith(job Staged, image string) bool {
	if !workload.IsJob(job.Object) {
		return false
	}
	template, _ := workload.TemplateOf(job.Object)
	return slices.ContainsFunc(template.Containers(), func(c workload.Container) bool {
		return !c.IsInit && c.Fields["image"] == image && speaksOfMigration(job.Name()+" "+commandLine(c))
	})
}

func speaksOfMigration(text string) bool { return strings.Contains(text, "migrat") }
