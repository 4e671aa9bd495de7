//! Prepares the data that the crate embeds: the operator catalog, and the schemas of the built-in kinds.

use std::error::Error;
use std::path::PathBuf;
use std::{env, fs};

use k8s_openapi::Resource;
use schemars::{JsonSchema, SchemaGenerator};

fn main() -> Result<(), Box<dyn Error>> {
    let out = PathBuf::from(env::var("OUT_DIR")?);
    fs::write(out.join("operators.json"), operators()?)?;
    fs::write(out.join("builtin_schemas.rs"), builtin_schemas())?;
    Ok(())
}

/// Joins `catalog/operators/*.json` into one list, so that adding an operator takes one new file.
fn operators() -> Result<String, Box<dyn Error>> {
    println!("cargo::rerun-if-changed=catalog/operators");
    let mut paths =
        fs::read_dir("catalog/operators")?.map(|entry| Ok(entry?.path())).collect::<std::io::Result<Vec<_>>>()?;
    paths.retain(|path| path.extension().is_some_and(|extension| extension == "json"));
    paths.sort();
    let operators = paths.iter().map(fs::read_to_string).collect::<Result<Vec<_>, _>>()?;
    Ok(format!("[{}]", operators.join(",")))
}

/// Two sorted tables, so that a run parses only the definitions that it meets.
fn builtin_schemas() -> String {
    fn add<K: Resource + JsonSchema>(generator: &mut SchemaGenerator) -> ([&'static str; 3], String) {
        generator.subschema_for::<K>();
        ([K::KIND, K::GROUP, K::VERSION], K::schema_name().into_owned())
    }
    let mut generator = SchemaGenerator::default();
    let mut kinds = Vec::new();
    macro_rules! add_kinds {
        ($($($module:ident::)+{$($kind:ident),+})+) => {$({
            use k8s_openapi$(::$module)+ as module;
            $(kinds.push(add::<module::$kind>(&mut generator));)+
        })+};
    }
    add_kinds! {
        api::admissionregistration::v1::{
            MutatingAdmissionPolicy, MutatingAdmissionPolicyBinding, MutatingWebhookConfiguration,
            ValidatingAdmissionPolicy, ValidatingAdmissionPolicyBinding, ValidatingWebhookConfiguration
        }
        api::admissionregistration::v1alpha1::{MutatingAdmissionPolicy, MutatingAdmissionPolicyBinding}
        api::admissionregistration::v1beta1::{MutatingAdmissionPolicy, MutatingAdmissionPolicyBinding}
        api::apiserverinternal::v1alpha1::{StorageVersion}
        api::apps::v1::{ControllerRevision, DaemonSet, Deployment, ReplicaSet, StatefulSet}
        api::authentication::v1::{SelfSubjectReview, TokenRequest, TokenReview}
        api::authorization::v1::{
            LocalSubjectAccessReview, SelfSubjectAccessReview, SelfSubjectRulesReview, SubjectAccessReview
        }
        api::autoscaling::v1::{HorizontalPodAutoscaler, Scale}
        api::autoscaling::v2::{HorizontalPodAutoscaler}
        api::batch::v1::{CronJob, Job}
        api::certificates::v1::{CertificateSigningRequest, ClusterTrustBundle, PodCertificateRequest}
        api::certificates::v1beta1::{ClusterTrustBundle, PodCertificateRequest}
        api::coordination::v1::{Lease}
        api::coordination::v1alpha2::{LeaseCandidate}
        api::coordination::v1beta1::{LeaseCandidate}
        api::core::v1::{
            Binding, ComponentStatus, ConfigMap, Endpoints, Event, LimitRange, Namespace, Node, PersistentVolume,
            PersistentVolumeClaim, Pod, PodTemplate, ReplicationController, ResourceQuota, Secret, Service,
            ServiceAccount
        }
        api::discovery::v1::{EndpointSlice}
        api::events::v1::{Event}
        api::flowcontrol::v1::{FlowSchema, PriorityLevelConfiguration}
        api::lifecycle::v1alpha1::{Eviction, EvictionRequest}
        api::networking::v1::{Ingress, IngressClass, IPAddress, NetworkPolicy, ServiceCIDR}
        api::node::v1::{RuntimeClass}
        api::policy::v1::{Eviction, PodDisruptionBudget}
        api::rbac::v1::{ClusterRole, ClusterRoleBinding, Role, RoleBinding}
        api::resource::v1::{DeviceClass, DeviceTaintRule, ResourceClaim, ResourceClaimTemplate, ResourceSlice}
        api::resource::v1alpha3::{DeviceTaintRule, ResourcePoolStatusRequest}
        api::resource::v1beta1::{DeviceClass, ResourceClaim, ResourceClaimTemplate, ResourceSlice}
        api::resource::v1beta2::{DeviceClass, DeviceTaintRule, ResourceClaim, ResourceClaimTemplate, ResourceSlice}
        api::scheduling::v1::{PriorityClass}
        api::scheduling::v1alpha3::{CompositePodGroup, PodGroup, Workload}
        api::scheduling::v1beta1::{PodGroup, Workload}
        api::storage::v1::{
            CSIDriver, CSINode, CSIStorageCapacity, StorageClass, VolumeAttachment, VolumeAttributesClass
        }
        api::storagemigration::v1::{StorageVersionMigration}
        api::storagemigration::v1beta1::{StorageVersionMigration}
        apiextensions_apiserver::pkg::apis::apiextensions::v1::{CustomResourceDefinition}
        kube_aggregator::pkg::apis::apiregistration::v1::{APIService}
    }
    kinds.sort();
    let mut definitions: Vec<_> = generator.definitions().iter().map(|(name, it)| (name, it.to_string())).collect();
    definitions.sort();
    format!(
        "static KINDS: &[([&str; 3], &str)] = &{kinds:?};\nstatic DEFINITIONS: [(&str, &str); {}] = {definitions:?};",
        definitions.len()
    )
}
